// scripts/bundle.ts supplies this module: Emscripten's output, and the build's identity.
import type { Bindings } from '../ffi/bridge.js';

export interface GlueOptions {
  /** All that the glue uses of a memory. */
  wasmMemory: { readonly buffer: ArrayBufferLike; grow(pages: number): void };
  instantiateWasm(imports: WebAssembly.Imports, receive: (instance: WebAssembly.Instance) => void): void;
}

export function createGlue(options: GlueOptions): Promise<Bindings>;

/** The package's version and a hash of its build. The wasm files and the worker script carry the same. */
export const buildId: string;

/** In 64 KB pages. */
export const memoryLimits: { initial: number; maximum: number };

/** False in a development build that has only the plain modules. */
export const hasRelaxedBuild: boolean;
