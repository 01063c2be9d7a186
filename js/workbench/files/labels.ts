/** One label on each line. An empty line before the last label still counts as a class. */
export function parseLabels(text: string): string[] {
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  return lines.slice(0, lines.findLastIndex(Boolean) + 1);
}

/** Lines labels up with `classes` scores, where they fit, and says what it took for granted. */
export function alignLabels(
  labels: readonly string[],
  classes: number,
): { labels: readonly string[]; assumed?: string } | undefined {
  const counts = `there are ${labels.length} labels for ${classes} classes`;
  if (labels.length === 0) return undefined;
  if (labels.length === classes) return { labels };
  if (labels.length === classes - 1) {
    return { labels: ['background', ...labels], assumed: `${counts}; assuming that class 0 is "background".` };
  }
  if (labels.length === classes + 1) {
    return { labels: labels.slice(1), assumed: `${counts}; assuming that the first, "${labels[0]}", is no class.` };
  }
  return undefined;
}
