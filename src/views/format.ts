/** An estimate is marked with ≈. What is unknown is never shown as 0. */
export function dollars(usd: number | undefined, estimated = false): string {
  if (usd === undefined) return 'unknown';
  return usd > 0 && usd < 0.005 ? '<$0.01' : `${estimated ? '≈' : ''}$${usd.toFixed(2)}`;
}

export function duration(minutes: number | undefined): string {
  if (minutes === undefined) return 'unknown';
  if (minutes < 1) return `${Math.round(minutes * 60)} s`;
  if (minutes < 90) return `${minutes.toFixed(minutes < 10 ? 1 : 0)} min`;
  return minutes < 48 * 60 ? `${(minutes / 60).toFixed(1)} h` : `${(minutes / 1440).toFixed(1)} days`;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

/** A Markdown table. The cells are Markdown already. */
export function table(heads: string[], rows: string[][]): string {
  return [heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
