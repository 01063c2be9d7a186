import { Session, type LoadOptions, type Tensor } from 'lanewise';

import { currentOptions } from './settings.js';

export type Source = Parameters<typeof Session.load>[0];

/** A model that is loaded on first use, and again once the settings change. It runs in a worker. */
export class ModelSlot {
  private loaded?: { session: Session; settings: string };

  constructor(
    readonly source: Source,
    readonly options: LoadOptions = {},
  ) {}

  /** Calls must not overlap. */
  async session(): Promise<Session> {
    const options = currentOptions();
    const settings = JSON.stringify(options);
    if (this.loaded?.settings !== settings) {
      this.dispose();
      this.loaded = {
        session: await Session.load(this.source, { ...options, ...this.options, worker: true }),
        settings,
      };
    }
    return this.loaded.session;
  }

  dispose(): void {
    this.loaded?.session.dispose();
    this.loaded = undefined;
  }
}

export const bundledModel = (name: string): ModelSlot => new ModelSlot(new URL(`models/${name}`, document.baseURI));

/** Runs a model of one input, and returns its float outputs in order. */
export async function runSingle(session: Session, input: Tensor): Promise<Float32Array[]> {
  const outputs = await session.run({ [session.inputs[0].name]: input });
  return session.outputs.map(({ name }) => outputs[name].data as Float32Array);
}
