import { createInterface } from 'node:readline';
import { styleText } from 'node:util';
import { forLog } from '../text/safe.ts';

const MAX_COLUMNS = 110;
const MIN_TEXT_COLUMNS = 30;

export type Style = Parameters<typeof styleText>[0];
/** A column before the text. */
export type Cell = { text: string; style?: Style };

/** Prints the cells and the text as one line. In a terminal the text wraps under itself. */
export function say(text = '', style?: Style, ...cells: Cell[]): void {
  const { isTTY, columns } = process.stdout;
  // A box's edge goes on beside the wrapped lines.
  const margin = cells.map((cell) => cell.text.replace(/[^│]/g, ' ')).join('');
  const width = Math.max(MIN_TEXT_COLUMNS, Math.min(columns || 80, MAX_COLUMNS) - margin.length - 1);
  const safe = forLog(text);
  const lines = (isTTY && safe.match(new RegExp(`\\S(?:.{0,${width - 2}}\\S)?(?=\\s|$)|\\S+`, 'g'))) || [safe];
  const lead = cells.map((cell) => paint(forLog(cell.text), cell.style)).join('');
  console.log((lead + lines.map((line) => paint(line, style)).join(`\n${paint(margin, 'dim')}`)).trimEnd());
}

export function heading(text: string): void {
  say();
  say(text, 'bold');
}

/** An indented name, with its text in a column beside it. */
export function row(name: string, width: number, text: string): void {
  say(text, undefined, { text: `  ${name.padEnd(width)}  ` });
}

function paint(text: string, style: Style | undefined): string {
  return style && text && process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

export interface Questions {
  /** The next line that is typed or piped in, or nothing at the end of the input. */
  ask(prompt: string): Promise<string | undefined>;
  close(): void;
}

export function openQuestions(signal?: AbortSignal): Questions {
  const reader = createInterface({ input: process.stdin, terminal: false, signal });
  // The iterator keeps the lines that arrive before they are asked for.
  const lines = reader[Symbol.asyncIterator]();
  return {
    async ask(prompt) {
      process.stderr.write(`${forLog(prompt)} `);
      const { value, done } = await lines.next();
      const answer = done ? undefined : value.trim();
      if (done || !process.stdin.isTTY) process.stderr.write(`${forLog(answer ?? '')}\n`);
      return answer;
    },
    close: () => reader.close(),
  };
}
