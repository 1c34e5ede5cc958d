const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=:?\s{1,9}(?:[\w./-]{0,200}#\d|https?:|[A-Z]{2,9}-\d))/gi;
const SKIPPING = /\[(?<words>(?:skip|no)[ -](?:ci|actions)|(?:ci|actions) skip)\]|^skip-checks:/gim;

/** Text for a commit message that cannot close an issue or switch CI off. */
export function withoutDirectives(text: string): string {
  return text.replace(CLOSING, 'refs').replace(SKIPPING, '($<words>)');
}
