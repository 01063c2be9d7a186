import { DISPOSE } from '../dispose.js';
import { LanewiseError, show } from '../errors.js';
import { flag, readOptions } from '../options.js';
import { keepRegistration, withRuntime } from './runtime.js';
import type { PackedFunction } from '../ffi/references.js';

/** The C++ or JavaScript function that is registered under `name`. */
export function getFunction(name: string): Promise<PackedFunction> {
  return withRuntime((bridge) => bridge.call('registry.get', name) as PackedFunction);
}

/** Lets C++ and JavaScript find `callback` by name, in this and every later wasm instance. */
export async function registerFunction(
  name: string,
  callback: (...args: never[]) => unknown,
  options?: { override?: boolean },
): Promise<void> {
  const { override = false } = readOptions('registerFunction', options, { override: flag });
  if (typeof callback !== 'function') {
    throw new LanewiseError('INVALID_ARGUMENT', `registerFunction takes a function, but got ${show(callback)}.`);
  }
  await withRuntime((bridge) => {
    // A closure of our own comes back as a handle that can be disposed of, as every other does.
    const registered = (...args: never[]): unknown => callback(...args);
    Object.defineProperty(registered, 'name', { value: name });
    const nothingToFree = (): void => undefined;
    Object.assign(registered, { dispose: nothingToFree, [DISPOSE]: nothingToFree });
    bridge.call('registry.set', name, registered, override);
    keepRegistration(name, registered);
  });
}

/** In alphabetical order. */
export function listFunctions(): Promise<string[]> {
  return withRuntime((bridge) => bridge.call('registry.names') as string[]);
}
