import { asBytes } from '../values.js';
import { classOf, LanewiseError } from '../errors.js';
import { readOptions, type Rule } from '../options.js';

/** A URL (in Node, a path too), the file's bytes, or a `WebAssembly.Module`. A URL that ends in "/" is a folder. */
export type WasmSource = string | URL | ArrayBuffer | ArrayBufferView | object;

export type ScriptName = 'lanewise-thread.js' | 'lanewise-worker.js';

export interface Configuration {
  /** The wasm file, or a function that is given the name of the best one for this engine. */
  wasm?: WasmSource | ((fileName: string) => WasmSource | Promise<WasmSource>);
  /** The folder of the two worker scripts, or a function from a script's name to its URL. */
  workers?: string | URL | ((fileName: ScriptName) => string | URL);
}

export interface Variant {
  /** Whether it also has the parts that few models need. */
  full: boolean;
  relaxed: boolean;
  threads: boolean;
}

const isLocation = (value: unknown): boolean => typeof value === 'string' || classOf(value) === 'URL';
const RULES: Record<keyof Configuration, Rule> = {
  wasm: [
    'a URL, bytes, a WebAssembly.Module or a function that returns one',
    (value) => isLocation(value) || typeof value === 'function' || isModule(value) || asBytes(value) !== undefined,
  ],
  workers: ['a URL or a function that returns one', (value) => isLocation(value) || typeof value === 'function'],
};

let configuration: Configuration = {};
let isLocating = false;

export function isModule(value: unknown): boolean {
  return classOf(value) === 'WebAssembly.Module';
}

/** Returns the changes, once they are checked. */
export function setConfiguration(changes: Configuration): Configuration {
  const checked = readOptions('configure', changes, RULES);
  configuration = { ...configuration, ...checked };
  return checked;
}

/** What a configured function starts would call that function again, without end. */
export function checkNotLocating(): void {
  if (isLocating) throw new LanewiseError('BUSY', 'Lanewise was called from a function that was given to configure.');
}

function locate<T>(ask: () => T): T {
  checkNotLocating();
  isLocating = true;
  try {
    return ask();
  } finally {
    isLocating = false;
  }
}

export function wasmFileName({ full, relaxed, threads }: Variant): string {
  return `lanewise-${full ? 'full-' : ''}${relaxed ? 'relaxed' : 'plain'}${threads ? '-threads' : ''}.wasm`;
}

// Bundlers find a package's files by exactly this spelling.
function packagedWasm({ full, relaxed, threads }: Variant): URL {
  if (full && relaxed && threads) return new URL('./lanewise-full-relaxed-threads.wasm', import.meta.url);
  if (full && relaxed) return new URL('./lanewise-full-relaxed.wasm', import.meta.url);
  if (full && threads) return new URL('./lanewise-full-plain-threads.wasm', import.meta.url);
  if (full) return new URL('./lanewise-full-plain.wasm', import.meta.url);
  if (relaxed && threads) return new URL('./lanewise-relaxed-threads.wasm', import.meta.url);
  if (relaxed) return new URL('./lanewise-relaxed.wasm', import.meta.url);
  if (threads) return new URL('./lanewise-plain-threads.wasm', import.meta.url);
  return new URL('./lanewise-plain.wasm', import.meta.url);
}

export async function wasmSource(variant: Variant): Promise<WasmSource> {
  const { wasm = packagedWasm(variant) } = configuration;
  const name = wasmFileName(variant);
  const source =
    typeof wasm === 'function' ? await locate(() => (wasm as (name: string) => Promise<WasmSource>)(name)) : wasm;
  const location = isLocation(source) ? (source as string | URL).toString() : undefined;
  return location?.endsWith('/') ? location + name : (location ?? source);
}

function packagedScript(name: ScriptName): URL {
  if (name === 'lanewise-thread.js') return new URL('./lanewise-thread.js', import.meta.url);
  return new URL('./lanewise-worker.js', import.meta.url);
}

export function scriptUrl(name: ScriptName): string {
  const { workers = packagedScript } = configuration;
  return typeof workers === 'function'
    ? String(locate(() => workers(name)))
    : `${String(workers).replace(/\/$/, '')}/${name}`;
}
