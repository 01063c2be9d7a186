import { parseArgs } from 'node:util';

/** A mistake in the command line. Its exit status is 2; that of any other failure is 1. */
export class UsageError extends Error {}

export interface Flag {
  /** What the help calls the value. Without it, the flag is a switch. */
  value?: string;
  repeats?: boolean;
  meaning: string;
}

export interface Command {
  operands: string;
  summary: string;
  flags: Record<string, Flag>;
  /** Resolves to whether all went well. */
  run(args: Arguments): Promise<boolean>;
}

export const COMMON_FLAGS: Record<string, Flag> = {
  json: { meaning: 'Print JSON' },
  help: { meaning: 'Print this help' },
};

export class Arguments {
  readonly operands: string[];
  private readonly values: Record<string, unknown>;

  constructor(args: string[], flags: Record<string, Flag>) {
    const options = Object.entries(flags).map(([name, { value, repeats = false }]) => {
      return [
        name,
        { type: value ? 'string' : 'boolean', multiple: repeats, ...(name === 'help' && { short: 'h' }) },
      ] as const;
    });
    try {
      const parsed = parseArgs({ args, allowPositionals: true, options: Object.fromEntries(options) });
      this.operands = parsed.positionals;
      this.values = parsed.values;
    } catch (error) {
      throw new UsageError((error as Error).message.replace(/ To specify a positional argument.*/s, ''));
    }
  }

  has(flag: string): boolean {
    return this.values[flag] !== undefined;
  }

  text(flag: string): string | undefined {
    return this.values[flag] as string | undefined;
  }

  choice<Choice extends string>(flag: string, choices: readonly Choice[]): Choice | undefined {
    const text = this.text(flag) as Choice | undefined;
    if (text === undefined || choices.includes(text)) return text;
    throw new UsageError(`--${flag} must be one of ${choices.join(', ')}, not "${text}".`);
  }

  /** A list with commas between, of numbers or fractions such as 1/255. */
  numbers(flag: string): number[] | undefined {
    const text = this.text(flag);
    const numbers = text?.split(',').map((item) =>
      item
        .split('/')
        .map((part) => (part.trim() ? Number(part) : NaN))
        .reduce((a, b) => a / b),
    );
    if (numbers && !numbers.every(Number.isFinite)) throw new UsageError(`--${flag} takes numbers, not "${text}".`);
    return numbers;
  }

  count(flag: string): number | undefined {
    const text = this.text(flag);
    if (text === undefined) return undefined;
    if (!/^[1-9]\d*$/.test(text)) throw new UsageError(`--${flag} must be a positive integer, not "${text}".`);
    return Number(text);
  }

  /** The values of a repeated NAME=VALUE flag. */
  pairs(flag: string): [name: string, value: string][] {
    return ((this.values[flag] ?? []) as string[]).map((text) => {
      const split = text.lastIndexOf('=');
      if (split < 1) throw new UsageError(`--${flag} takes NAME=VALUE, not "${text}".`);
      return [text.slice(0, split), text.slice(split + 1)];
    });
  }
}
