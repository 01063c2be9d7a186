// Times the reading of a prompt and the tokens after it, beside llama.cpp where that is installed.
import { createRequire } from 'node:module';
import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

import { cpuInfo, generate, Session } from 'lanewise';

import { exportedFiles } from '../examples/model-files.js';
import { median } from '../js/workbench/race/timing.js';

const TIMED_TOKENS = 32;

export interface GenerationSetup {
  promptLengths: number[];
  rounds: number;
  /** Lanewise is timed on one thread, and on this many too. */
  threads: number;
  /** A folder in which node-llama-cpp is installed, and the same checkpoint for it. */
  llama: string | undefined;
  gguf: string | undefined;
}

/** Begins a conversation, and yields its tokens without end. */
type Speaker = (prompt: number[]) => Promise<AsyncIterable<number>>;

/** What is used of node-llama-cpp, which is no dependency. */
interface LlamaModule {
  getLlama(options: object): Promise<{ loadModel(options: object): Promise<LlamaModel> }>;
}
interface LlamaModel {
  createContext(options: object): Promise<{ getSequence(): LlamaSequence }>;
}
interface LlamaSequence {
  clearHistory(): Promise<void>;
  evaluate(prompt: number[], options: object): AsyncIterable<number>;
}

async function loadLlama(folder: string, modelPath: string, contextSize: number): Promise<Speaker> {
  const entry = createRequire(resolve(folder, 'package.json')).resolve('node-llama-cpp');
  const module = (await import(pathToFileURL(entry).href)) as LlamaModule;
  const model = await (await module.getLlama({ gpu: false, build: 'never', maxThreads: 1 })).loadModel({ modelPath });
  const sequence = (await model.createContext({ contextSize, threads: 1 })).getSequence();
  return async (prompt) => {
    await sequence.clearHistory();
    return sequence.evaluate(prompt, { temperature: 0, yieldEogToken: true });
  };
}

async function loadLanewise(threads: number): Promise<Speaker> {
  const session = await Session.load(await exportedFiles('smollm2-4bit')('model.onnx'), { state: 'auto', threads });
  return (prompt) => {
    session.reset();
    return Promise.resolve(generate(session, prompt));
  };
}

/** The milliseconds for each token of the prompt, and for each after it. */
async function time(speaker: Speaker, length: number): Promise<[number, number]> {
  const tokens = await speaker(Array.from({ length }, (_, index) => 1000 + ((index * 7919) % 20_000)));
  const iterator = tokens[Symbol.asyncIterator]();
  const start = performance.now();
  await iterator.next();
  const answered = performance.now();
  for (let count = 0; count < TIMED_TOKENS; count++) await iterator.next();
  const end = performance.now();
  await iterator.return?.();
  return [(answered - start) / length, (end - answered) / TIMED_TOKENS];
}

export async function timeGeneration({ promptLengths, rounds, threads, llama, gguf }: GenerationSetup): Promise<void> {
  if (!llama !== !gguf) throw new Error('--llama and --gguf need each other.');
  const speakers = new Map([['Lanewise', await loadLanewise(1)]]);
  if (llama && gguf) speakers.set('llama.cpp', await loadLlama(llama, gguf, Math.max(...promptLengths) + 256));
  if (threads > 1) speakers.set(`Lanewise, ${String(threads)} threads`, await loadLanewise(threads));
  for (const speaker of speakers.values()) await time(speaker, 64);

  const names = [...speakers.keys()];
  console.log(`| Milliseconds a token | ${names.join(' | ')} |\n|---|${'--:|'.repeat(names.length)}`);
  for (const length of promptLengths) {
    const samples = names.map((): [number, number][] => []);
    for (let round = 0; round < rounds; round++) {
      for (const [index, speaker] of [...speakers.values()].entries()) samples[index].push(await time(speaker, length));
    }
    ['Prompt of', 'Generating after'].forEach((label, phase) => {
      const medians = samples.map((pairs) => median(pairs.map((pair) => pair[phase])).toFixed(2));
      console.log(`| ${label} ${length.toLocaleString('en')} | ${medians.join(' | ')} |`);
    });
  }
  console.log(`\n${cpus()[0].model.trim()}, Node ${process.versions.node}, ${(await cpuInfo()).model}`);
}
