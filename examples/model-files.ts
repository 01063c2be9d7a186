// Where the examples get their models.
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

import { Tokenizer } from '@huggingface/tokenizers';

import { cacheFolder } from '../scripts/toolchain/cache.js';

/** What the examples use of @huggingface/tokenizers, whose own declarations Node's module rules cannot follow. */
export interface TextCodec {
  encode(text: string, options?: { add_special_tokens: boolean }): { ids: number[] };
  decode(ids: number[], options?: { skip_special_tokens: boolean }): string;
}

/** Gives the path of one of a model's files. */
export type ModelFiles = (name: string) => Promise<string>;

/** Downloads each file of a repository on huggingface.co once. */
export function hubFiles(repository: string): ModelFiles {
  return async (name) => {
    const path = join(cacheFolder(), 'models', repository, name);
    if (existsSync(path)) return path;
    const url = `${process.env.HF_ENDPOINT ?? 'https://huggingface.co'}/${repository}/resolve/main/${name}`;
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url} answered with status ${String(response.status)}.`);
    const partial = `${path}.${String(process.pid)}`;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(partial, new Uint8Array(await response.arrayBuffer()));
    await rename(partial, path);
    return path;
  };
}

/** The files that export_models.py has made. */
export function exportedFiles(model: string): ModelFiles {
  return (name) => {
    const path = join(cacheFolder(), 'models', model, name);
    if (existsSync(path)) return Promise.resolve(path);
    return Promise.reject(new Error(`${path} is missing. Make it with: python examples/export_models.py ${model}`));
  };
}

export async function readJson<Content>(path: string): Promise<Content> {
  return JSON.parse(await readFile(path, 'utf8')) as Content;
}

export async function loadTokenizer(files: ModelFiles): Promise<TextCodec> {
  const Codec = Tokenizer as new (definition: object, settings: object) => TextCodec;
  return new Codec(await readJson(await files('tokenizer.json')), await readJson(await files('tokenizer_config.json')));
}
