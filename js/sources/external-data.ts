import type { Heap } from '../ffi/heap.js';
import type { Handle } from '../ffi/references.js';
import { checkIsWeights, missingWeights, pathBeside, segmentsOf } from './beside.js';
import type { Reader } from './local-file.js';
import { externalKey, type ModelFile, type ModelFiles, type ModelSupply, openFile } from './model-file.js';

/** One try at an import, which cannot wait for a download. */
class Attempt {
  /** Locations, by `externalKey`. */
  readonly unfetched = new Map<string, string>();
  /** Whether one of those was read. Otherwise fetching them would not mend a failure. */
  needsUnfetched = false;
  hasFreed = false;
  readonly #files: ModelFiles;
  readonly #heap: Heap;
  readonly #readers = new Map<string, Reader>();
  /** Ranges that the load has let go of. Until it is sure not to be tried again, they must stay readable. */
  #heldBack: (() => void)[] | undefined = [];

  constructor(files: ModelFiles, heap: Heap) {
    this.#files = files;
    this.#heap = heap;
  }

  sources(): Sources {
    const { model, params } = this.#files;
    return {
      model: this.#open('model', () => model),
      params: params && this.#open('params', () => params),
      openExternal: (location) => this.#open(`/${externalKey(location)}`, () => this.#locate(location)),
      beforePacking: () => {
        if (this.unfetched.size > 0) return;
        for (const release of this.#heldBack ?? []) release();
        this.#heldBack = undefined;
      },
    };
  }

  close(): void {
    for (const reader of this.#readers.values()) reader.close();
    this.#readers.clear();
  }

  /** The form that src/api/function_source.h takes. Reads go straight to their place in the wasm heap. */
  #open(key: string, locate: () => ModelFile | undefined): object {
    let known = this.#readers.get(key);
    if (!known) {
      const file = locate();
      known = file ? openFile(file) : this.#standIn();
      this.#readers.set(key, known);
    }
    const reader = known;
    const read = (offset: number, length: number, { address }: Handle): void => {
      reader.read(offset, this.#heap.view('uint8').subarray(address, address + length));
    };
    const claim = (offset: number, length: number, change: number): void => {
      const apply = (): void => {
        this.hasFreed ||= change < 0;
        reader.claim?.(offset, length, change);
      };
      if (change < 0 && this.#heldBack) this.#heldBack.push(apply);
      else apply();
    };
    return { size: reader.size, read, claim: reader.claim && claim };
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
    const { model, external, hasUrl } = this.#files;
    const given = external.get(externalKey(location));
    if (given) return checkIsWeights(location, given);
    if ('path' in model) return checkIsWeights(location, { path: pathBeside(model.path, location) });
    segmentsOf(location);
    if (!hasUrl) throw missingWeights(location, 'cannot be looked for: the model has no path or URL.');
    this.unfetched.set(externalKey(location), location);
    return undefined;
  }
}

/** Packed arguments for src/api/load_options.h. */
export interface Sources {
  model: object;
  params: object | undefined;
  openExternal(location: string): object;
  beforePacking(): void;
}

/** Calls `use` on the files, and again after fetching any weights files that it asked for. */
export async function withSources<T extends object>(
  files: ModelFiles,
  heap: Heap,
  supply: Omit<ModelSupply, 'files'>,
  use: (sources: Sources) => T | Promise<T>,
): Promise<T> {
  if (files.spent) throw files.spent.error;
  for (;;) {
    supply.signal?.throwIfAborted();
    const attempt = new Attempt(files, heap);
    try {
      // Success means that no byte of an unfetched file was needed.
      return await use(attempt.sources());
    } catch (error) {
      if (attempt.hasFreed) files.spent = { error };
      if (!attempt.needsUnfetched) throw error;
    } finally {
      attempt.close();
    }
    const locations = [...attempt.unfetched.values()];
    const fetched = await supply.fetchWeights(locations);
    locations.forEach((location, index) => files.external.set(externalKey(location), fetched[index]));
  }
}
