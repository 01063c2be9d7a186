import { LanewiseError, show } from '../errors.js';

const LOG_LEVELS = ['verbose', 'info', 'warning', 'error', 'fatal'] as const;

/** onnxruntime-web's global settings. Those that are not described here are accepted and have no effect. */
export interface Env {
  logLevel: 'verbose' | 'info' | 'warning' | 'error' | 'fatal' | undefined;
  debug?: boolean;
  trace?: boolean;
  /** `web` is never set: clients that see it fetch that version of onnxruntime's own wasm file. */
  readonly versions: {
    readonly common: string;
    readonly web?: string;
    readonly node?: string;
    readonly 'react-native'?: string;
  };
  readonly wasm: {
    /** The `threads` option of sessions created from now on, rounded down. Any but a positive number is the default. */
    numThreads?: number | undefined;
    /** Their `worker` option. */
    proxy?: boolean | undefined;
    simd?: boolean | 'fixed' | 'relaxed';
    trace?: boolean;
    initTimeout?: number;
    wasmPaths?: Env.WasmPrefixOrFilePaths;
    wasmBinary?: ArrayBufferLike | Uint8Array;
    [other: string]: unknown;
  };
  readonly webgl: Record<string, unknown>;
  readonly webgpu: Env.WebGpuFlags;
  [other: string]: unknown;
}

export declare namespace Env {
  type WasmPathPrefix = string;
  interface WasmFilePaths {
    wasm?: URL | string;
    mjs?: URL | string;
  }
  type WasmPrefixOrFilePaths = WasmPathPrefix | WasmFilePaths;
  type WebAssemblyFlags = Env['wasm'];
  type WebGLFlags = Env['webgl'];
  type WebGpuProfilingData = Record<string, unknown>;
  interface WebGpuFlags {
    profiling?: { mode?: 'off' | 'default'; ondata?: (data: WebGpuProfilingData) => void };
    [other: string]: unknown;
  }
}

let logLevel: Env['logLevel'] = 'warning';

export const env: Env = {
  get logLevel() {
    return logLevel;
  },
  set logLevel(level) {
    if (level !== undefined && !LOG_LEVELS.includes(level)) {
      throw new LanewiseError(
        'INVALID_OPTION',
        `logLevel cannot be ${show(level)}. Valid values: ${LOG_LEVELS.join(', ')}.`,
      );
    }
    logLevel = level ?? logLevel;
  },
  versions: { common: '1.30.0' },
  wasm: {},
  webgl: {},
  webgpu: {},
};
