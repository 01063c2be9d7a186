import { LanewiseError, messageOf, quote } from '../errors.js';
import { isNode, nodeModule } from '../host.js';

export interface Reader {
  readonly size: number;
  read(offset: number, destination: Uint8Array): void;
  /** Counts a range that is still to be read in (1) or out (-1). What is counted out may be freed. */
  readonly claim?: ((offset: number, length: number, change: number) => void) | undefined;
  close(): void;
}

/** Node reads less than 2 GB at a time. */
const MAX_READ_BYTES = 2 ** 30;

/** The path that a location names in Node, or undefined if it is to be fetched. */
export function localPath(location: string): string | undefined {
  if (!isNode() || /^(https?|data|blob):/i.test(location)) return undefined;
  return onFile(location, () =>
    /^file:/i.test(location) ? nodeModule('url').fileURLToPath(location) : nodeModule('path').resolve(location),
  );
}

function onFile<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    const isMissing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
    const problem = isMissing ? 'there is no such file. Check the path' : messageOf(cause);
    throw new LanewiseError('FILE', `could not read ${quote(path)}: ${problem}.`, { cause });
  }
}

/** Refuses a folder, and a pipe or device, on which a read could wait for ever. */
export function sizeOfFile(path: string): number {
  return onFile(path, () => {
    const status = nodeModule('fs').statSync(path);
    if (!status.isFile()) throw new Error(status.isDirectory() ? 'it is a folder' : 'it is not an ordinary file');
    return status.size;
  });
}

/** Opened on the first read, since a model may have more weight files than a process may hold open. */
export class LocalFile implements Reader {
  static #lastRead: LocalFile | undefined;
  readonly size: number;
  readonly #path: string;
  #descriptor: number | undefined;

  constructor(path: string) {
    this.#path = path;
    this.size = sizeOfFile(path);
  }

  read(offset: number, destination: Uint8Array): void {
    const fs = nodeModule('fs');
    if (LocalFile.#lastRead !== this) LocalFile.#lastRead?.close();
    LocalFile.#lastRead = this;
    onFile(this.#path, () => {
      this.#descriptor ??= fs.openSync(this.#path, 'r');
      for (let done = 0; done < destination.length;) {
        const part = destination.subarray(done, done + MAX_READ_BYTES);
        const count = fs.readSync(this.#descriptor, part, 0, part.length, offset + done);
        if (count === 0) throw new Error('it became shorter while it was being read');
        done += count;
      }
    });
  }

  close(): void {
    if (this.#descriptor !== undefined) nodeModule('fs').closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}

/** For MXNet's NAME-symbol.json, the one NAME-EPOCH.params beside it. */
export function findParams(symbolPath: string): string | undefined {
  const path = nodeModule('path');
  const name = /^(.*)-symbol\.json$/.exec(path.basename(symbolPath))?.[1];
  if (name === undefined) return undefined;
  const folder = path.dirname(symbolPath);
  const found = onFile(folder, () => nodeModule('fs').readdirSync(folder)).filter(
    (file) => file.startsWith(name) && /^(-\d+)?\.params$/.test(file.slice(name.length)),
  );
  if (found.length <= 1) return found[0] && path.join(folder, found[0]);
  throw new LanewiseError(
    'EXTERNAL_DATA',
    `${quote(symbolPath)} has several parameter files beside it (${found.map(quote).join(', ')}). ` +
      'Choose one with Session.load({ symbol, params }).',
  );
}
