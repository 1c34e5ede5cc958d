import { UsageError } from '../errors.ts';
import { openQuestions } from '../views/console.ts';

/** The questions of `init`. Enter takes the suggestion, and so does `--yes`. */
export interface Interview {
  text(question: string, suggestion: string): Promise<string>;
  choose<Choice extends string>(question: string, choices: readonly Choice[], suggestion: Choice): Promise<Choice>;
  confirm(question: string): Promise<boolean>;
  close(): void;
}

export function openInterview(takesSuggestions: boolean): Interview {
  const questions = takesSuggestions ? undefined : openQuestions();

  async function text(question: string, suggestion: string): Promise<string> {
    if (!questions) return suggestion;
    const answer = await questions.ask(`${question} [${suggestion}]`);
    if (answer !== undefined) return answer || suggestion;
    throw new UsageError(
      'The input ended before that was answered. Run `bellows init` in a terminal, pipe the answers in, or add --yes to take the defaults.',
    );
  }

  async function choose<Choice extends string>(
    question: string,
    choices: readonly Choice[],
    suggestion: Choice,
  ): Promise<Choice> {
    const answer = await text(question, suggestion);
    const [choice, another] = choices.filter((one) => one.startsWith(answer.toLowerCase()));
    if (choice && !another) return choice;
    const problem = `${JSON.stringify(answer)} is not one of: ${choices.join(', ')}.`;
    // The next piped line was meant for the next question.
    if (!process.stdin.isTTY) throw new UsageError(problem);
    console.error(problem);
    return choose(question, choices, suggestion);
  }

  return {
    text,
    choose,
    confirm: async (question) => (await choose(question, ['yes', 'no'], 'yes')) === 'yes',
    close: () => questions?.close(),
  };
}
