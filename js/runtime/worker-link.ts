import { codeOf, LanewiseError, messageOf } from '../errors.js';
import { type ScriptName, scriptUrl } from './assets.js';
import { buildId } from './glue.js';
import { isNode, nodeModule, realm } from '../host.js';
import { localPath } from '../sources/local-file.js';
import type { FromWorker, Order, ToWorker } from './worker-messages.js';

const START_SECONDS = 8;
const CURE =
  "Serve the worker scripts of this version's dist folder, with the page's Cross-Origin-Embedder-Policy header, " +
  'and say where with configure({ workers }).';

interface AnyWorker {
  postMessage(message: ToWorker, transfer: never[]): void;
  terminate(): unknown;
  /** Node's. */
  ref?(): void;
  unref?(): void;
}

interface Question {
  resolve(reply: unknown): void;
  reject(error: unknown): void;
  onEvent?: ((event: unknown) => void) | undefined;
}

/** An absolute URL, or in Node a path. */
export function locateScript(name: ScriptName): string {
  try {
    const location = scriptUrl(name);
    return isNode()
      ? (localPath(location) ?? location)
      : new URL(location, realm.document?.baseURI ?? realm.location?.href).href;
  } catch (cause) {
    throw new LanewiseError('WORKER', `could not find the worker ${name}: ${messageOf(cause)}. ${CURE}`, { cause });
  }
}

function spawn(url: string, onMessage: (message: FromWorker) => void, onFailure: (problem: string) => void): AnyWorker {
  if (isNode()) {
    // The program's own flags, such as --input-type, may be wrong for this script.
    const worker = new (nodeModule('worker_threads').Worker)(url.startsWith('data:') ? new URL(url) : url, {
      execArgv: [],
    });
    worker.on('message', onMessage);
    worker.on('messageerror', (error) => {
      onFailure(messageOf(error));
    });
    worker.on('error', (error) => {
      onFailure(messageOf(error));
    });
    worker.on('exit', () => {
      onFailure('it ended');
    });
    return worker;
  }
  // A worker's script must be of the page's origin, but what that script imports need not be.
  const isForeign = url.startsWith('http') && new URL(url).origin !== realm.origin;
  const script = isForeign
    ? URL.createObjectURL(new Blob([`import ${JSON.stringify(url)}`], { type: 'text/javascript' }))
    : url;
  const worker = new Worker(script, { name: 'lanewise', type: isForeign ? 'module' : 'classic' });
  worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
    onMessage(data);
  };
  worker.onmessageerror = () => {
    onFailure('its message could not be read');
  };
  worker.onerror = (event: Event & { message?: string }) => {
    event.preventDefault();
    const problem = event.message ?? 'its script is missing, is not JavaScript or is blocked by a policy';
    onFailure(
      problem.includes("'<'") ? 'it is an HTML page, which servers often send in place of a missing file' : problem,
    );
  };
  return worker;
}

/** A worker, and the answers that it owes. It keeps Node alive only while it owes one. */
export class WorkerLink<Orders extends Order = Order> {
  /** Resolves once the script has loaded and proved to be of this build. */
  readonly started: Promise<unknown>;
  readonly #questions = new Map<number, Question>();
  /** As errors name the script. */
  #location: string;
  #worker: AnyWorker | undefined;
  #deadline: ReturnType<typeof setTimeout> | undefined;
  #hasStarted = false;
  #lastId = 0;
  #closedBy: LanewiseError | undefined;

  constructor(name: ScriptName) {
    this.#location = name;
    this.started = new Promise((resolve, reject) => this.#questions.set(0, { resolve, reject }));
    try {
      const url = locateScript(name);
      if (!url.startsWith('data:')) this.#location = url;
      this.#worker = spawn(url, this.#receive.bind(this), this.#fail.bind(this));
      this.#awaitAnswer(START_SECONDS);
    } catch (cause) {
      if (codeOf(cause) === 'WORKER') this.close(cause as LanewiseError);
      else this.#fail(messageOf(cause));
    }
  }

  get isClosed(): boolean {
    return this.#closedBy !== undefined;
  }

  /** What `onEvent` throws becomes the answer. */
  ask(order: Orders, transfer: ArrayBufferLike[] = [], onEvent?: (event: unknown) => void): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#closedBy) throw this.#closedBy;
      const id = ++this.#lastId;
      try {
        this.#worker?.postMessage({ id, order }, [...new Set(transfer)] as never[]);
      } catch (cause) {
        throw new LanewiseError('INVALID_ARGUMENT', `an argument cannot be sent to the worker: ${messageOf(cause)}`, {
          cause,
        });
      }
      this.#questions.set(id, { resolve, reject, onEvent });
      this.#worker?.ref?.();
    });
  }

  /** For an order that takes no time, to a worker that holds no lock, and so may have ended unheard. */
  askQuickly(order: Orders): Promise<unknown> {
    this.#awaitAnswer(START_SECONDS);
    return this.ask(order).finally(() => {
      clearTimeout(this.#deadline);
    });
  }

  tell(order: Orders, transfer: ArrayBufferLike[] = []): void {
    this.#worker?.postMessage({ id: 0, order }, transfer as never[]);
  }

  /** Ends the worker. Every open and later question gets `error`. */
  close(error: LanewiseError): void {
    this.#closedBy ??= error;
    clearTimeout(this.#deadline);
    this.#worker?.terminate();
    this.#worker = undefined;
    for (const question of this.#questions.values()) question.reject(error);
    this.#questions.clear();
  }

  /** Counts single seconds, so that time in which this thread is busy loading is not held against the worker. */
  #awaitAnswer(seconds: number): void {
    this.#deadline = setTimeout(() => {
      if (seconds > 1) this.#awaitAnswer(seconds - 1);
      else this.#fail(`it gave no answer within ${START_SECONDS} seconds`);
    }, 1000);
  }

  #fail(problem: string): void {
    const message = this.#hasStarted
      ? `the worker ${this.#location} stopped: ${problem}. Load the model again.`
      : `could not start the worker ${this.#location}: ${problem}. ${CURE}`;
    this.close(new LanewiseError('WORKER', message));
  }

  #receive(message: FromWorker): void {
    if (!this.#hasStarted) {
      this.#greet(message);
      return;
    }
    if (!('id' in message)) return;
    const question = this.#questions.get(message.id);
    try {
      if ('event' in message) {
        question?.onEvent?.(message.event);
        return;
      }
      if ('reply' in message) question?.resolve(message.reply);
      else question?.reject(new LanewiseError(message.code, message.message));
    } catch (error) {
      question?.reject(error);
    }
    this.#forget(message.id);
  }

  #greet(message: unknown): void {
    const greeting = message as { buildId?: unknown; lock?: string } | null;
    if (greeting?.buildId !== buildId) {
      this.#fail(`it belongs to another version than this script (${buildId})`);
      return;
    }
    this.#hasStarted = true;
    if (greeting.lock)
      realm.navigator?.locks.request(greeting.lock, () => this.#fail('it ended')).catch(() => undefined);
    clearTimeout(this.#deadline);
    this.#questions.get(0)?.resolve(undefined);
    this.#forget(0);
  }

  #forget(id: number): void {
    this.#questions.delete(id);
    if (this.#questions.size === 0) this.#worker?.unref?.();
  }
}
