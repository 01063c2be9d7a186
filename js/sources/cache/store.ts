/** Flat storage of files by name. A file appears whole or not at all. Any call may fail. */
export interface Store {
  /** Undefined if there is none of that name. */
  read(name: string): Promise<ReadableStream<Uint8Array> | undefined>;
  /** A piece may be overwritten as soon as the next is asked for. */
  write(name: string, pieces: Iterable<Uint8Array<ArrayBuffer>>): Promise<void>;
  remove(name: string): Promise<void>;
  list(): Promise<string[]>;
}
