/// <reference lib="esnext.disposable" preserve="true" />

/** `Symbol.dispose`, or what compilers use in its place where the engine lacks it. */
export const DISPOSE: typeof Symbol.dispose = ((Symbol as Partial<SymbolConstructor>).dispose ??
  Symbol.for('Symbol.dispose')) as typeof Symbol.dispose;
