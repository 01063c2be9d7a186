import { LanewiseError, messageOf, quote } from '../errors.js';
import type { Heap } from '../ffi/heap.js';
import { nodeModule } from '../host.js';
import type { Transfer } from './download.js';
import { type ModelFile, openFile, type Reader, toByteSource } from './model-file.js';
import { externalKey, type ModelFiles, resolveFile } from './resolve.js';

const CURE = 'Put it beside the model, or hand it over in the option externalData.';

function missing(location: string, problem: string, cause?: unknown): LanewiseError {
  return new LanewiseError('EXTERNAL_DATA', `the weights file ${quote(location)} ${problem} ${CURE}`, { cause });
}

function segmentsOf(location: string): string[] {
  const segments = location.split(/[\\/]/);
  if (segments[0] === '' || /[:\0]/.test(location) || segments.includes('..')) {
    throw missing(location, "lies outside the model's folder, and is refused.");
  }
  return segments;
}

/** Model caches make both files links into one other folder, so the folder of the model's real file counts too. */
function pathBeside(modelPath: string, location: string): string {
  const { realpathSync } = nodeModule('fs');
  const path = nodeModule('path');
  const wanted = path.join(path.dirname(modelPath), ...segmentsOf(location));
  let real: string;
  try {
    real = realpathSync(wanted);
  } catch (cause) {
    throw missing(location, `is not at ${quote(wanted)}.`, cause);
  }
  const folders = [realpathSync(path.dirname(modelPath)), path.dirname(realpathSync(modelPath))];
  if (folders.some((folder) => real.startsWith(path.join(folder, path.sep)))) return real;
  throw missing(location, "is a link to outside the model's folder, and is refused.");
}

/** One try at an import, which cannot wait for a download. */
class Attempt {
  /** URLs by location. */
  readonly unfetched = new Map<string, string>();
  /** Whether one of those was read. Otherwise fetching them would not mend a failure. */
  needsUnfetched = false;
  readonly #files: ModelFiles;
  readonly #heap: Heap;
  readonly #readers = new Map<string, Reader>();

  constructor(files: ModelFiles, heap: Heap) {
    this.#files = files;
    this.#heap = heap;
  }

  sources(): Sources {
    const { model, params } = this.#files;
    return {
      model: this.#open('model', () => model),
      params: params && this.#open('params', () => params),
      openExternal: (location) => this.#open(`/${location}`, () => this.#locate(location)),
    };
  }

  close(): void {
    for (const reader of this.#readers.values()) reader.close();
    this.#readers.clear();
  }

  #open(key: string, locate: () => ModelFile | undefined): object {
    let reader = this.#readers.get(key);
    if (!reader) {
      const file = locate();
      reader = file ? openFile(file) : this.#standIn();
      this.#readers.set(key, reader);
    }
    return toByteSource(reader, this.#heap);
  }

  /** Stands for a file that is still to be fetched, so that one import can name all such files. */
  #standIn(): Reader {
    const read = (): never => {
      this.needsUnfetched = true;
      throw new Error('the file has not been fetched.');
    };
    return { size: 2 ** 40, read, close: () => undefined };
  }

  #locate(location: string): ModelFile | undefined {
    const { model, external } = this.#files;
    const given = external.get(externalKey(location));
    if (given) return given;
    if ('path' in model) return { path: pathBeside(model.path, location) };
    const relative = segmentsOf(location).map(encodeURIComponent).join('/');
    if (!model.url?.startsWith('http')) throw missing(location, 'cannot be looked for: the model has no path or URL.');
    this.unfetched.set(location, new URL(relative, model.url).href);
    return undefined;
  }
}

/** Packed arguments for src/api/load_options.h. */
export interface Sources {
  model: object;
  params: object | undefined;
  openExternal(location: string): object;
}

/** Calls `use` on the files, and again after fetching any weights files that it asked for. */
export async function withSources<T extends object>(
  files: ModelFiles,
  heap: Heap,
  transfer: Transfer,
  use: (sources: Sources) => T,
): Promise<T> {
  for (;;) {
    transfer.signal?.throwIfAborted();
    const attempt = new Attempt(files, heap);
    try {
      // Success means that no byte of an unfetched file was needed.
      return use(attempt.sources());
    } catch (error) {
      if (!attempt.needsUnfetched) throw error;
    } finally {
      attempt.close();
    }
    const downloads = [...attempt.unfetched].map(async ([location, url]) => {
      try {
        files.external.set(externalKey(location), await resolveFile(url, transfer));
      } catch (cause) {
        if (!(cause instanceof LanewiseError && cause.code === 'NETWORK')) throw cause;
        throw missing(location, `is missing: ${messageOf(cause)}`, cause);
      }
    });
    await Promise.all(downloads);
  }
}
