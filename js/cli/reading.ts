import { messageOf } from '../workbench/format.js';

/** Has a failure name the file. */
export async function reading<Result>(path: string, read: () => Promise<Result>): Promise<Result> {
  try {
    return await read();
  } catch (error) {
    throw new Error(`cannot read ${path}: ${messageOf(error)}`);
  }
}
