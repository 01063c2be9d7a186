import { flag, readOptions } from '../options.js';
import { type Configuration, setConfiguration } from './assets.js';
import { useFullModule } from './full-module.js';
import { retireRuntime, withRuntime } from './runtime.js';
import { forgetCompiledWasm, loadWasm } from './wasm-loader.js';

export interface CpuInfo {
  /** The kernels in use, as the `cpuModel` option spells them: "simd", "relaxed-udot", "relaxed-sdot-r32"... */
  model: string;
  relaxedSimd: boolean;
  /** How the relaxed 8-bit dot product reads its second operand. */
  dotProduct: 'inexact' | 'signed' | 'unsigned';
  vectorRegisters: number;
  cores: number;
  /** The most that a session can use here. */
  threads: number;
  /** Why that is one, where threads are impossible. */
  threadsReason?: string;
}

/** Bytes of this realm's wasm instance. A session in a worker has its own. */
export interface MemoryInfo {
  inUse: number;
  /** The size of the wasm memory, which only grows. */
  reserved: number;
  ceiling: number;
}

export interface BackendOptionInfo {
  name: string;
  type: 'bool' | 'int' | 'float' | 'string';
  default: boolean | number | string;
  meaning: string;
  /** The strings that it accepts; empty for any. */
  choices: string[];
}

export interface BackendInfo {
  id: string;
  options: BackendOptionInfo[];
}

export function cpuInfo(): Promise<CpuInfo> {
  return withRuntime((bridge, { threadsObstacle }) => {
    const cpu = bridge.call('platform.cpu') as Omit<CpuInfo, 'threads'>;
    return threadsObstacle ? { ...cpu, threads: 1, threadsReason: threadsObstacle } : { ...cpu, threads: cpu.cores };
  });
}

export function memoryInfo(): Promise<MemoryInfo> {
  return withRuntime((bridge, { memory }) => ({
    ...(bridge.call('platform.memory') as Omit<MemoryInfo, 'reserved'>),
    reserved: memory.buffer.byteLength,
  }));
}

/** The backends in their default order, each with the options that it declares. */
export function listBackends(): Promise<BackendInfo[]> {
  return withRuntime((bridge) => bridge.call('backends.list') as BackendInfo[]);
}

/** The operators that each format's importer accepts, as its files spell them. This fetches the full module. */
export async function listOperators(): Promise<Record<'onnx' | 'tflite' | 'mxnet', string[]>> {
  await withRuntime((_, instance) => useFullModule(instance));
  return withRuntime((bridge) => bridge.call('operators.list') as Record<'onnx' | 'tflite' | 'mxnet', string[]>);
}

/** Says where the package's files are. Sessions that are already loaded keep what they have. */
export function configure(configuration: Configuration = {}): void {
  if (!('wasm' in setConfiguration(configuration))) return;
  forgetCompiledWasm();
  retireRuntime();
}

/** The `WebAssembly.Module` that suits this engine, to post to a worklet, which cannot fetch it. */
export async function compileWasm(options?: { full?: boolean }): Promise<object> {
  const { full } = readOptions('compileWasm', options, { full: flag });
  return (await loadWasm(full).loaded).module;
}
