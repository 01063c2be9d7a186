// The stored format, which docs/loading.md describes. Every later release must open it.
import { yieldIfOverdue } from '../../time-slice.js';
import { type MemoryFile, openFile } from '../model-file.js';
import type { Validators } from '../request.js';

const PIECE_BYTES = 2 ** 22;

/** Parameters that grant access to a file for a while, and so say nothing of which file it is. */
const GRANTS: readonly [marker: RegExp, parts: RegExp][] = [
  [/^access_token$/, /^access_token$/],
  [/^X-(Amz|Goog)-Signature$/i, /^X-(Amz|Goog)-/i],
  [/^Signature$/, /^(Signature|Expires|Policy|Key-Pair-Id|AWSAccessKeyId|GoogleAccessId|x-amz-security-token)$/],
  [/^sig$/, /^(sig|sv|se|st|sp|sr|ss|srt|si|sip|spr|skoid|sktid|skt|ske|sks|skv)$/],
];

export interface Entry extends Validators {
  /** `url:` and the hash of a URL that the user named, or `weights:` and a location that the model gives. */
  role: string;
  size: number;
  digest: string;
  /** The hash of the path that redirects led to. Validators hold only for that. */
  place: string;
}

export interface Manifest {
  version: 1;
  files: Entry[];
}

async function sha256(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  const hash = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

export function hashText(text: string): Promise<string> {
  return sha256(new TextEncoder().encode(text));
}

/** What tells this URL's file from others. */
export function identityOf(url: string): string {
  const { origin, pathname, search } = new URL(url);
  const nameOf = (parameter: string): string => parameter.split('=')[0];
  const parameters = search.slice(1).split('&');
  const grants = GRANTS.filter(([marker]) => parameters.some((parameter) => marker.test(nameOf(parameter))));
  const query = parameters.filter((parameter) => !grants.some(([, parts]) => parts.test(nameOf(parameter)))).join('&');
  return origin + pathname + (query && `?${query}`);
}

/** One array is filled again and again. */
export function* piecesOf(file: MemoryFile): Generator<Uint8Array<ArrayBuffer>> {
  const reader = openFile(file);
  const buffer = new Uint8Array(Math.min(file.size, PIECE_BYTES));
  for (let offset = 0; offset < file.size; offset += PIECE_BYTES) {
    const piece = buffer.subarray(0, file.size - offset);
    reader.read(offset, piece);
    yield piece;
  }
}

/** By pieces, because Web Crypto hashes only what is in one array. */
export async function digestOf(file: MemoryFile): Promise<string> {
  let hashes = '';
  for (const piece of piecesOf(file)) {
    // Chromium hashes on the calling thread, and resolves without a turn of the event loop.
    await yieldIfOverdue();
    hashes += await sha256(piece);
  }
  return hashText(hashes);
}

export const manifestName = (key: string): string => `${key}.json`;
export const fileName = (key: string, { digest }: Entry): string => `${key}-${digest}`;

function isEntry(value: unknown): value is Entry {
  const { role, size, digest, place, etag = '', lastModified = '' } = (value ?? {}) as Record<string, unknown>;
  const isHeader = (text: unknown): boolean => typeof text === 'string' && /^[ -\xff]*$/.test(text);
  // The digest becomes part of a path.
  const isDigest = typeof digest === 'string' && /^[\da-f]{64}$/.test(digest);
  const hasSize = Number.isSafeInteger(size) && Number(size) >= 0;
  return typeof role === 'string' && hasSize && isDigest && [place, etag, lastModified].every(isHeader);
}

/** The entries of a sound manifest, and none of any other. */
export function entriesOf(manifest: unknown): Entry[] {
  const { version, files } = (manifest ?? {}) as Record<string, unknown>;
  return version === 1 && Array.isArray(files) && files.every(isEntry) ? files : [];
}
