export const NOT_UTF8 = 'this is not UTF-8 text. Save it as UTF-8.';

/** The first line on which decoding as UTF-8 went wrong: UTF-16 leaves zeros, and other encodings leave U+FFFD. */
export function undecodedLine(text: string): number | undefined {
  const at = text.search(/[\0\uFFFD]/);
  return at < 0 ? undefined : text.slice(0, at).split(/\r\n?|\n/).length;
}
