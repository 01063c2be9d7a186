import { classOf, LanewiseError, readingError, show } from '../errors.js';
import { asBytes, isPlainObject } from '../values.js';
import { absoluteUrl, checkStatus, readStream, reportProgress, request, type Transfer } from './download.js';
import { findParams, localPath, sizeOfFile } from './local-file.js';
import type { ModelFile } from './model-file.js';

/** A string is a URL, or in Node a path too. */
export type FileSource = string | URL | ArrayBufferView | ArrayBufferLike | Blob | Response;
export type ModelSource = FileSource | { symbol: FileSource; params: FileSource };

export interface ModelFiles {
  model: ModelFile;
  params?: ModelFile | undefined;
  /** By the location that the model gives. */
  external: Map<string, ModelFile>;
}

function refuse(message: string): never {
  throw new LanewiseError('INVALID_ARGUMENT', message);
}

async function readResponse(response: Response, url: string, transfer: Transfer, isOwned: boolean): Promise<ModelFile> {
  if (response.bodyUsed || response.body?.locked)
    refuse("the Response's body has already been read. Pass a clone of it.");
  const length = response.headers.has('content-encoding') ? null : response.headers.get('content-length');
  const body = response.body && (await readStream(response.body, url, Number(length) || undefined, transfer));
  return { chunks: [], size: 0, ...body, isOwned, url: url || undefined };
}

export async function resolveFile(source: unknown, transfer: Transfer): Promise<ModelFile> {
  const kind = classOf(source);
  if (typeof source === 'string' || kind === 'URL') {
    const path = localPath(String(source));
    if (path !== undefined) {
      const size = sizeOfFile(path);
      reportProgress(transfer, { file: path, loaded: size, total: size });
      return { path };
    }
    const url = absoluteUrl(String(source));
    return readResponse(await request(url, transfer.signal), url, transfer, true);
  }
  if (kind === 'Response') {
    const response = source as Response;
    checkStatus(response, response.url);
    return readResponse(response, response.url, transfer, false);
  }
  if (kind === 'Blob' || kind === 'File') {
    const blob = source as Blob & { name?: string };
    return { ...(await readStream(blob.stream(), blob.name ?? '', blob.size, transfer)), isOwned: false };
  }
  const bytes = asBytes(source);
  if (!bytes)
    refuse(`a model must be a path, URL, Uint8Array, ArrayBuffer, Blob or Response, but got ${show(source)}.`);
  const size = bytes.length;
  reportProgress(transfer, { file: '', loaded: size, total: size });
  return { chunks: [bytes], size, isOwned: false };
}

/** The same for "./weights.bin" and "weights.bin". */
export function externalKey(location: string): string {
  return location.replace(/^(\.\/)+/, '');
}

async function resolveAll(
  source: unknown,
  externalData: Readonly<Record<string, FileSource>>,
  transfer: Transfer,
): Promise<ModelFiles> {
  const pair = isPlainObject(source) ? source : undefined;
  if (pair && Object.keys(pair).sort().join() !== 'params,symbol') {
    refuse(`an MXNet model must be { symbol, params }, but got { ${Object.keys(pair).join(', ')} }.`);
  }
  const [model, params, external] = await Promise.all([
    resolveFile(pair ? pair.symbol : source, transfer),
    pair && resolveFile(pair.params, transfer),
    Promise.all(
      Object.entries(externalData).map(
        async ([location, file]) => [externalKey(location), await resolveFile(file, transfer)] as const,
      ),
    ),
  ]);
  const beside = !params && 'path' in model ? findParams(model.path) : undefined;
  return { model, params: beside ? await resolveFile(beside, transfer) : params, external: new Map(external) };
}

/** Gets all that the user named, side by side. */
export function resolveModel(...[source, externalData, transfer]: Parameters<typeof resolveAll>): Promise<ModelFiles> {
  return resolveAll(source, externalData, transfer).catch((cause: unknown) => {
    transfer.signal?.throwIfAborted();
    throw readingError('the model', cause);
  });
}
