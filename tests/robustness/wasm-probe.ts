// Reaches into the library's wasm instances from outside, in any engine, by watching WebAssembly make them.
import { getFunction } from 'lanewise';

const PAGE = 1 << 16;
/** Embind's handles are even numbers, and those below this one are constants. */
const FIRST_HANDLE = 10;
const MORE_HANDLES_THAN_ARE_FREE = 20_000;

/** One instance, which it keeps alive until it is disposed of. */
export interface Probe {
  memory: WebAssembly.Memory;
  /** 0 where there is no room. Pages that are never written cost the process nothing. */
  malloc(bytes: number): number;
  free(address: number): void;
  /** Takes all free memory below `address`, or all that there is. Returns the blocks, the largest first. */
  fill(address?: number): number[];
  /** The JavaScript values that C++ holds. */
  handles(): number;
  /** Sets the stack pointer, as if calls further out held all above it. */
  moveStack(address: number): void;
  /** Makes the next indirect call trap. */
  sabotage(): void;
  dispose(): void;
}

/** Must come before any other use of the library, or after `configure({ wasm })`. */
export async function probeNextInstance(maximumBytes?: number): Promise<Probe> {
  const { instantiate, Memory } = WebAssembly;
  let [imports, exports]: any[] = [];
  const watch = async (module: WebAssembly.Module, given: WebAssembly.Imports) => {
    const instance = await instantiate(module, given);
    [imports, exports] = [given.env, instance.exports];
    return instance;
  };
  const SmallMemory = new Proxy(Memory, {
    construct: (_, [limits]) => new Memory({ ...limits, ...(maximumBytes && { maximum: maximumBytes / PAGE }) }),
  });
  Object.assign(WebAssembly, { instantiate: watch, Memory: SmallMemory });
  const holder = await getFunction('value.echo').finally(() => Object.assign(WebAssembly, { instantiate, Memory }));
  if (!exports) throw new Error('The library had an instance already.');
  const malloc = (bytes: number): number => exports.malloc(bytes) >>> 0;
  return {
    memory: imports.memory,
    malloc,
    free: exports.free,
    fill(limit = Infinity) {
      const blocks: number[] = [];
      for (let size = 1 << 26; size >= 4; size /= 2) {
        let address: number;
        while ((address = malloc(size)) !== 0 && address < limit) blocks.push(address);
        exports.free(address);
      }
      return blocks;
    },
    handles() {
      const taken: number[] = Array.from({ length: MORE_HANDLES_THAN_ARE_FREE }, imports._emval_new_array);
      for (const handle of taken) imports._emval_decref(handle);
      return (Math.max(...taken) - FIRST_HANDLE) / 2 + 1 - taken.length;
    },
    moveStack: exports._emscripten_stack_restore,
    sabotage() {
      const table: WebAssembly.Table = exports.__indirect_function_table;
      for (let i = 0; i < table.length; i++) table.set(i, null);
    },
    dispose: () => holder.dispose(),
  };
}
