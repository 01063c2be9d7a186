import { LanewiseError } from '../errors.js';
import { unlessAborted } from '../host.js';
import { Intake } from './intake.js';
import type { MemoryFile } from './model-file.js';
import {
  type Address,
  checkStatus,
  discardBody,
  DownloadError,
  isOwnOrigin,
  isSameVersion,
  send,
  type Validators,
  validatorsOf,
} from './request.js';
import type { Transfer } from './transfer.js';

/** The pauses before each try to resume. A try that gets further than any before starts the list again. */
const RETRY_MILLISECONDS = [0, 500, 2000];

export interface Download {
  file: MemoryFile;
  /** After redirects. */
  finalUrl: string;
  validators: Validators;
}

function lengthOf({ headers }: Response): number | undefined {
  return (!headers.has('content-encoding') && Number(headers.get('content-length'))) || undefined;
}

/** What tells the server which file a range is to be of. Without it, parts of two versions could be joined. */
function rangeValidatorOf(response: Response): string | undefined {
  const { etag, lastModified } = validatorsOf(response);
  if (response.headers.get('accept-ranges') === 'none' || response.headers.has('content-encoding')) return undefined;
  return etag && !etag.startsWith('W/') ? etag : lastModified;
}

function isRestOf(whole: Response, part: Response, offset: number, wasConditional: boolean): boolean {
  if (!(isSameVersion(validatorsOf(whole), validatorsOf(part)) ?? wasConditional)) return false;
  const total = lengthOf(whole);
  const range = /^bytes (\d+)-(\d+)\/(\d+)$/.exec(part.headers.get('content-range') ?? '');
  // Another origin may hide that header.
  if (!range) return total !== undefined && lengthOf(part) === total - offset;
  const [first, last, size] = range.slice(1).map(Number);
  return first === offset && last === size - 1 && size === (total ?? size);
}

/** The rest of `whole` from `offset` on, or else the whole file as it now is. */
async function askForRest(address: Address, whole: Response, offset: number, transfer: Transfer): Promise<Response> {
  const headers: Record<string, string> = { range: `bytes=${offset}-` };
  // Another origin would have to allow this header. There, the answer's own validators are enough.
  const isConditional = isOwnOrigin(whole.url || address.url);
  if (isConditional) headers['if-range'] = rangeValidatorOf(whole) ?? '';
  const part = await send(address, transfer, { headers, cache: 'no-store' });
  if (part.status === 200 || (part.status === 206 && isRestOf(whole, part, offset, isConditional))) return part;
  discardBody(part);
  return checkStatus(await send(address, transfer, { cache: 'no-store' }), address.url);
}

/** Reads a good response to its end. With its `address`, a dropped connection is resumed. */
export async function readResponse(first: Response, transfer: Transfer, address?: Address): Promise<Download> {
  if (first.bodyUsed || first.body?.locked) {
    throw new LanewiseError('INVALID_ARGUMENT', "the Response's body has already been read. Pass a clone of it.");
  }
  const url = address?.url ?? first.url;
  const intake = new Intake(url, lengthOf(first), transfer);
  let whole = first;
  let dropped: DownloadError | undefined;
  for (let tries = 0, furthest = 0; ;) {
    try {
      const response = address && dropped ? await askForRest(address, whole, intake.loaded, transfer) : first;
      if (dropped && response.status !== 206) {
        intake.clear();
        intake.total = lengthOf((whole = response));
      }
      await intake.read(response.body);
      const file = { ...intake.finish(), mediaType: whole.headers.get('content-type') ?? undefined };
      return { file, finalUrl: whole.url || url, validators: validatorsOf(whole) };
    } catch (error) {
      if (!(error instanceof DownloadError && error.isOutage)) throw error;
      if (!dropped || intake.loaded > furthest) [dropped, tries, furthest] = [error, 0, intake.loaded];
      if (!address || !rangeValidatorOf(whole) || tries === RETRY_MILLISECONDS.length) {
        intake.clear();
        throw dropped;
      }
      const pause = RETRY_MILLISECONDS[tries++];
      await unlessAborted(new Promise((resolve) => setTimeout(resolve, pause)), transfer.signal);
    }
  }
}

export async function download(address: Address, transfer: Transfer): Promise<Download> {
  return readResponse(checkStatus(await send(address, transfer), address.url), transfer, address);
}
