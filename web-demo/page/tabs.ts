import { byId } from './dom.js';

const NAMES = ['camera', 'digit', 'speech', 'search', 'model'] as const;

export type TabName = (typeof NAMES)[number];

let selected: TabName = NAMES[0];

export const currentTab = (): TabName => selected;

/** The name is kept in the address. A panel gets a `leave` event when it is hidden. */
export function selectTab(chosen: TabName): void {
  if (chosen !== selected) byId(`${selected}-panel`).dispatchEvent(new Event('leave'));
  selected = chosen;
  for (const name of NAMES) {
    Object.assign(byId(`${name}-tab`), { ariaSelected: String(name === chosen), tabIndex: name === chosen ? 0 : -1 });
    byId(`${name}-panel`).hidden = name !== chosen;
  }
  history.replaceState(null, '', `#/${chosen}`);
}

export function setUpTabs(): void {
  NAMES.forEach((name, index) => {
    const tab = byId(`${name}-tab`);
    tab.addEventListener('click', () => selectTab(name));
    tab.addEventListener('keydown', (event) => {
      const target = { ArrowLeft: index - 1, ArrowRight: (index + 1) % NAMES.length, Home: 0, End: -1 }[event.key];
      const next = target === undefined ? undefined : NAMES.at(target);
      if (!next) return;
      event.preventDefault();
      selectTab(next);
      byId(`${next}-tab`).focus();
    });
  });
  const follow = (): void => selectTab(NAMES.find((name) => location.hash.replace(/^#\/?/, '') === name) ?? selected);
  addEventListener('hashchange', follow);
  follow();
}
