import { codeOf, LanewiseError, messageOf } from '../errors.js';
import { asBytes } from '../values.js';
import { localPath } from '../sources/local-file.js';
import { request } from '../sources/request.js';
import { checkNotLocating, isModule, type Variant, wasmFileName, wasmSource } from './assets.js';
import { buildId, hasRelaxedBuild, memoryLimits } from './glue.js';
import { canStartWorkers, isNode, nodeModule, realm } from '../host.js';

export interface LoadedWasm {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  isFull: boolean;
  /** Why there can be only one thread, if that is so. */
  threadsObstacle?: string | undefined;
}

const CURE = "Serve the wasm files of this version's dist folder, and say where with configure({ wasm }).";
const ADDRESS_SPACE_CURE =
  'Node reserves up to 10 GB of address space for each. Raise the limit on that (ulimit -v), start Node with ' +
  '--disable-wasm-trap-handler, or use fewer sessions with worker: true.';

/** One function, which applies i8x16.relaxed_swizzle to its two parameters. */
const RELAXED_PROBE = [
  0, 97, 115, 109, 1, 0, 0, 0, 1, 7, 1, 96, 2, 123, 123, 1, 123, 3, 2, 1, 0, 10, 11, 1, 9, 0, 32, 0, 32, 1, 253, 128, 2,
  11,
];

/** By file name. They outlive the instances that are made from them. */
const compiled = new Map<string, Promise<WebAssembly.Module>>();

/** Once a model has needed the full module, it serves all later ones, so that a realm keeps to one instance. */
let usesFull = false;

export function forgetCompiledWasm(): void {
  compiled.clear();
  usesFull = false;
}

function createMemory(shared: boolean): WebAssembly.Memory {
  return new WebAssembly.Memory({ ...memoryLimits, shared });
}

/** A shared memory, or why threads are impossible here. */
function trySharedMemory(): WebAssembly.Memory | string {
  if (!canStartWorkers()) return 'workers cannot be started from this context';
  if (!isNode() && (!realm.crossOriginIsolated || !realm.SharedArrayBuffer)) {
    return 'the page is not cross-origin isolated: serve it with the headers Cross-Origin-Opener-Policy: same-origin and Cross-Origin-Embedder-Policy: require-corp';
  }
  try {
    return createMemory(true);
  } catch (cause) {
    return `the engine refused a large shared memory (${messageOf(cause)})`;
  }
}

/** A module's own account of itself, which scripts/bundle.ts puts in the name of a custom section. */
function isMarked(module: WebAssembly.Module, mark: string): boolean {
  return WebAssembly.Module.customSections(module, `lanewise ${mark}`).length > 0;
}

function compileBytes(bytes: Uint8Array): Promise<WebAssembly.Module> {
  if (
    String.fromCharCode(...bytes.subarray(0, 256))
      .trimStart()
      .startsWith('<')
  ) {
    throw new Error('it is an HTML page, which servers often send in place of a missing file');
  }
  return WebAssembly.compile(bytes as Uint8Array<ArrayBuffer>);
}

async function compileAt(location: string): Promise<WebAssembly.Module> {
  const path = localPath(location);
  if (path !== undefined) return compileBytes(await nodeModule('fs').promises.readFile(path));
  const response = await request(location);
  // Only a streamed module has its optimised code cached by the browser, but streaming insists on this type.
  if (response.headers.get('content-type') === 'application/wasm') return WebAssembly.compileStreaming(response);
  return compileBytes(new Uint8Array(await response.arrayBuffer()));
}

async function compile(variant: Variant): Promise<WebAssembly.Module> {
  let origin = wasmFileName(variant);
  try {
    const source = await wasmSource(variant);
    origin = typeof source === 'string' ? source : 'the wasm that was given to configure';
    let module = source as WebAssembly.Module;
    if (typeof source === 'string') module = await compileAt(source);
    else if (!isModule(source)) module = await compileBytes(asBytes(source) ?? new Uint8Array(0));
    if (!isMarked(module, buildId)) throw new Error(`it belongs to another version than this script (${buildId})`);
    if (variant.full && !isMarked(module, 'full')) throw new Error('it is not the full module');
    return module;
  } catch (cause) {
    // A worker is told of the failure on the thread that started it.
    if (codeOf(cause) === 'WASM_LOAD') throw cause;
    const cure = variant.full
      ? `Add ${wasmFileName(variant)} from this version's dist folder, beside the other wasm files or through configure({ wasm }).`
      : CURE;
    const problem = messageOf(codeOf(cause) ? ((cause as Error).cause ?? cause) : cause);
    throw new LanewiseError('WASM_LOAD', `could not load ${origin}: ${problem}. ${cure}`, { cause });
  }
}

function compileOnce(variant: Variant): Promise<WebAssembly.Module> {
  const name = wasmFileName(variant);
  let module = compiled.get(name);
  if (!module) {
    module = compile(variant);
    compiled.set(name, module);
    module.catch(() => compiled.delete(name));
  }
  return module;
}

function compileBest(full: boolean, threads: boolean): Promise<WebAssembly.Module> {
  checkNotLocating();
  if (!realm.WebAssembly)
    throw new LanewiseError('WASM_LOAD', 'WebAssembly is missing or switched off in this engine.');
  const relaxed = hasRelaxedBuild && WebAssembly.validate(new Uint8Array(RELAXED_PROBE));
  return compileOnce({ full, relaxed, threads });
}

/** The full counterpart of a module that has been loaded. */
export function compileFullWasm({ threadsObstacle }: LoadedWasm): Promise<WebAssembly.Module> {
  return compileBest(true, !threadsObstacle);
}

/** Fetches the full module, and has `loadWasm` give it from now on. Returns whether that is a change. */
export async function switchToFullWasm(loaded: LoadedWasm): Promise<boolean> {
  await compileFullWasm(loaded);
  const isChange = !usesFull;
  usesFull = true;
  return isChange;
}

async function finishLoading(shared: WebAssembly.Memory | string, full: boolean): Promise<LoadedWasm> {
  const obstacle = typeof shared === 'string' ? shared : undefined;
  const module = await compileBest(full, !obstacle);
  // A configured file need not be the one that was asked for.
  const isThreaded = isMarked(module, 'threads');
  const isFull = isMarked(module, 'full');
  if (isThreaded && typeof shared !== 'string') return { module, memory: shared, isFull };
  try {
    const threadsObstacle = obstacle ?? 'the configured wasm file is a build without threads';
    return { module, memory: createMemory(isThreaded), isFull, threadsObstacle };
  } catch (cause) {
    const forRoom = isNode() ? ADDRESS_SPACE_CURE : 'Close other pages.';
    const cure = isThreaded ? 'Configure a wasm file without "-threads" in its name.' : forRoom;
    throw new LanewiseError('OUT_OF_MEMORY', `could not make a WebAssembly memory (${messageOf(cause)}). ${cure}`, {
      cause,
    });
  }
}

/** Starts to load the best module for this engine, and a new memory for it. */
export function loadWasm(full = usesFull): { mayHaveThreads: boolean; loaded: Promise<LoadedWasm> } {
  const shared = trySharedMemory();
  return { mayHaveThreads: typeof shared !== 'string', loaded: finishLoading(shared, full) };
}
