const TAIL_BYTES = 64 * 1024;
const LINE_BYTES = 4 * 1024 * 1024;
const NEWLINE = 0x0a;

/** Keeps the end of a stream, in constant memory. */
export class Tail {
  readonly #ring = Buffer.allocUnsafe(TAIL_BYTES);
  #written = 0;

  add(chunk: Buffer): void {
    const end = chunk.subarray(-TAIL_BYTES);
    const copied = end.copy(this.#ring, this.#written % TAIL_BYTES);
    end.copy(this.#ring, 0, copied);
    this.#written += end.length;
  }

  text(): string {
    if (this.#written <= TAIL_BYTES) return this.#ring.toString('utf8', 0, this.#written);
    const oldest = this.#written % TAIL_BYTES;
    return Buffer.concat([this.#ring.subarray(oldest), this.#ring.subarray(0, oldest)]).toString();
  }
}

/** Splits a stream into lines, in constant memory. A line that is too long is cut, so its reader knows that it was there. */
export class Lines {
  readonly #line = Buffer.allocUnsafe(LINE_BYTES);
  readonly #onLine: (line: string) => void;
  #length = 0;

  constructor(onLine: (line: string) => void) {
    this.#onLine = onLine;
  }

  add(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#length += chunk.copy(this.#line, this.#length, start, end);
      this.#emit();
      start = end + 1;
    }
    this.#length += chunk.copy(this.#line, this.#length, start);
  }

  end(): void {
    if (this.#length > 0) this.#emit();
  }

  #emit(): void {
    const line = this.#line.toString('utf8', 0, this.#length);
    this.#length = 0;
    this.#onLine(line.endsWith('\r') ? line.slice(0, -1) : line);
  }
}
