export const RECORD = 'tests/robustness/public-api.txt';

const list = (lines: readonly string[]): string => lines.map((line) => `\n  ${line}`).join('');

/** What is wrong, if the API is not as recorded. */
export function compareApi(recorded: readonly string[], current: readonly string[]): string[] {
  const lost = recorded.filter((line) => !current.includes(line));
  const added = current.filter((line) => !recorded.includes(line));
  const problems: string[] = [];
  if (lost.length > 0) {
    problems.push(
      `These parts of the public API were removed or changed. Users rely on them: restore them.${list(lost)}`,
    );
  }
  if (added.length > 0) {
    problems.push(`These are not in ${RECORD}. If they are meant to stay, run: npm run api:record${list(added)}`);
  }
  return problems;
}

/** The record with the additions. It never loses a line. */
export function extendRecord(recorded: readonly string[], current: readonly string[]): string[] {
  return [...new Set([...recorded, ...current])].sort();
}
