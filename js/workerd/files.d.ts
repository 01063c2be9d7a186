// scripts/bundle.ts supplies this module.

/** The full module with relaxed SIMD and without threads, compiled. Nothing is downloaded, so one serves all models. */
export const wasm: WebAssembly.Module;
