import { Session, type LoadOptions, type ModelSource, type Progress, type Tensor } from 'lanewise';

import { formatBytes } from '../js/workbench/format.js';
import type { Task } from './page/activity.js';
import { currentOptions } from './page/settings.js';

/** A model that is loaded on first use, and again once the settings change. It runs in a worker. */
export class ModelSlot {
  private loading?: { session: Promise<Session>; settings: string; controller: AbortController };
  /** Is told how the download goes. */
  private watcher?: Task;

  constructor(
    private readonly source: ModelSource,
    private readonly options: LoadOptions = {},
  ) {}

  async session(task?: Task): Promise<Session> {
    const options = currentOptions();
    const settings = JSON.stringify(options);
    this.watcher = task;
    if (this.loading?.settings !== settings) {
      this.dispose();
      const controller = new AbortController();
      const onProgress = (progress: Progress): void => this.report(progress);
      const session = Session.load(this.source, {
        ...options,
        ...this.options,
        worker: true,
        signal: controller.signal,
        onProgress,
      });
      this.loading = { session, settings, controller };
      session.catch(() => this.loading?.session === session && this.dispose());
    }
    const session = await this.loading.session;
    task?.signal.throwIfAborted();
    return session;
  }

  /** Ends a download, or the worker with whatever it is running. */
  dispose(): void {
    this.loading?.controller.abort();
    this.loading?.session.then(
      (session) => session.dispose(),
      () => undefined,
    );
    this.loading = undefined;
  }

  private report({ loaded, total }: Progress): void {
    if (!this.watcher || this.watcher.signal.aborted) return;
    const isDone = loaded === total;
    const amount = total ? `${formatBytes(loaded)} of ${formatBytes(total)}` : formatBytes(loaded);
    this.watcher.show(
      isDone ? 'Preparing the model…' : `Fetching the model: ${amount}`,
      total ? loaded / total : undefined,
    );
  }
}

export const bundledModel = (name: string): ModelSlot =>
  new ModelSlot(new URL(`models/${name}`, document.baseURI), { cache: true });

/** Runs a model of one input, and returns its float outputs in order. */
export async function runSingle(session: Session, input: Tensor): Promise<Float32Array[]> {
  const outputs = await session.run({ [session.inputs[0].name]: input });
  return session.outputs.map(({ name }) => outputs[name].data as Float32Array);
}
