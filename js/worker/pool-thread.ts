// The script lanewise-thread.js.
import type { Answer, ThreadOrder } from '../runtime/worker-messages.js';
import { serveOrders } from './serve-orders.js';

/** From src/platform/host.cpp and Emscripten. */
interface ThreadExports {
  _emscripten_stack_restore(top: number): void;
  lanewise_serve_pool(index: number, storage: number): void;
  lanewise_abandon_pool(): void;
}

/** Kernels call nothing in JavaScript, so a thread needs no glue. Only the session's thread grows the memory. */
function importsFor(module: WebAssembly.Module, memory: WebAssembly.Memory): WebAssembly.Imports {
  const imports: WebAssembly.Imports = {};
  for (const { module: group, name, kind } of WebAssembly.Module.imports(module)) {
    const refuse = (): number => {
      if (name === 'emscripten_resize_heap') return 0;
      throw new Error(`${name} was called on a pool thread`);
    };
    (imports[group] ??= {})[name] = kind === 'memory' ? memory : refuse;
  }
  return imports;
}

/** Joins the pool of src/platform/thread_pool.cpp, and returns only by throwing. */
async function serveAsThread(order: ThreadOrder, answer: Answer): Promise<void> {
  const instance = await WebAssembly.instantiate(order.module, importsFor(order.module, order.memory));
  const exports = instance.exports as unknown as ThreadExports;
  exports._emscripten_stack_restore(order.stackTop);
  answer.reply(null);
  try {
    exports.lanewise_serve_pool(order.index, order.storage);
  } finally {
    exports.lanewise_abandon_pool();
  }
}

serveOrders((order, answer) => serveAsThread(order as ThreadOrder, answer));
