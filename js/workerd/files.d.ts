// scripts/bundle.ts supplies this module.

/** The wasm files with relaxed SIMD and without threads, compiled, by their names. */
export const modules: Record<string, WebAssembly.Module>;
