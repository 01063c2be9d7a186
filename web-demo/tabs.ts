import { byId } from './dom.js';

/** The panel's id is kept in the address. A panel gets a `leave` event when it is hidden. */
export function setUpTabs(): void {
  const tabs = Array.from(document.querySelectorAll<HTMLElement>('[role=tab]'));
  const panelOf = (tab: HTMLElement): HTMLElement => byId(tab.getAttribute('aria-controls') ?? '');

  function select(chosen: HTMLElement): void {
    for (const tab of tabs) {
      tab.ariaSelected = String(tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      panelOf(tab).hidden = tab !== chosen;
      if (tab !== chosen) panelOf(tab).dispatchEvent(new Event('leave'));
    }
    history.replaceState(null, '', `#/${panelOf(chosen).id}`);
  }

  tabs.forEach((tab, index) => {
    tab.addEventListener('click', () => select(tab));
    tab.addEventListener('keydown', (event) => {
      const target = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 }[event.key];
      const next = target === undefined ? undefined : tabs.at(target);
      if (!next) return;
      event.preventDefault();
      select(next);
      next.focus();
    });
  });
  select(tabs.find((tab) => location.hash === `#/${panelOf(tab).id}`) ?? tabs[0]);
}
