// Models and tokenizers from Hugging Face.
import { Tokenizer } from '@huggingface/tokenizers';
import type { LoadOptions } from 'lanewise';

import type { TextCodec } from '../examples/model-files.js';
import { ModelSlot } from './model-slot.js';
import type { Task } from './page/activity.js';
import { download } from './page/files.js';

/** https://huggingface.co, or a mirror of it. The site's build defines it. */
declare const HUB_URL: string;

const Codec = Tokenizer as new (definition: object, settings: object) => TextCodec;

export class Repository {
  private codec?: TextCodec;

  constructor(private readonly name: string) {}

  model(file: string, options: LoadOptions = {}): ModelSlot {
    return new ModelSlot(this.locate(file), { ...options, cache: true });
  }

  async tokenizer({ signal }: Task): Promise<TextCodec> {
    const read = async (file: string): Promise<object> =>
      JSON.parse(await (await download(this.locate(file), signal)).text()) as object;
    this.codec ??= new Codec(...(await Promise.all([read('tokenizer.json'), read('tokenizer_config.json')])));
    return this.codec;
  }

  private locate(file: string): URL {
    return new URL(`${HUB_URL}/${this.name}/resolve/main/${file}`);
  }
}
