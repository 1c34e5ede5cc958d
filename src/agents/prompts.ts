import { closest } from 'fastest-levenshtein';
import { UsageError } from '../errors.ts';

const PLACEHOLDERS = ['ISSUE_ID', 'ISSUE_TITLE', 'ISSUE_BODY', 'NOTES', 'PREVIEW_URL', 'EXTRA'] as const;
export type Placeholder = (typeof PLACEHOLDERS)[number];

/** One name in double braces. After `$` it is a workflow expression, and `={{ color }}` is JSX. */
const SLOT = /(?<!\$)(?!(?<==)\{\{ *[a-z])\{\{[ \t]*(?<name>[A-Za-z_][\w-]*)[ \t]*\}\}/g;

/** In one pass, so that a placeholder inside a value stays text. */
export function fillPrompt(template: string, values: Record<Placeholder, string>): string {
  return template.replace(SLOT, (slot, name: string) => (isPlaceholder(name) ? values[name] : slot));
}

export function checkPrompt(template: string, file: string): void {
  for (const slot of template.matchAll(SLOT)) {
    const name = slot.groups?.name ?? '';
    if (isPlaceholder(name)) continue;
    const line = template.slice(0, slot.index).split(/\r\n?|\n/).length;
    const nearest = closest(name.toUpperCase(), PLACEHOLDERS);
    throw new UsageError(
      `${file}:${line}: unknown placeholder {{${name}}}. Did you mean {{${nearest}}}? ` +
        `The known ones are ${PLACEHOLDERS.join(', ')}.`,
    );
  }
}

function isPlaceholder(name: string): name is Placeholder {
  return PLACEHOLDERS.some((known) => known === name);
}
