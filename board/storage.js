// What the page keeps in the browser. Where storage is forbidden or full, a value lasts as long as
// the page.

const PREFIX = `batonlog ${location.pathname} `;

class Shelf {
  /** @type {Map<string, unknown>} */
  values = new Map();

  /** @param {() => Storage} storage */
  constructor(storage) {
    this.storage = storage;
  }

  /**
   * @template Value
   * @param {string} name
   * @param {Value} otherwise
   * @returns {Value}
   */
  get(name, otherwise) {
    const stored = () => JSON.parse(this.storage().getItem(PREFIX + name) ?? "null");
    return (this.values.has(name) ? this.values.get(name) : attempt(stored)) ?? otherwise;
  }

  /**
   * @param {string} name
   * @param {unknown} value Null removes it.
   */
  set(name, value) {
    this.values.set(name, value);
    if (value === null) attempt(() => this.storage().removeItem(PREFIX + name));
    else attempt(() => this.storage().setItem(PREFIX + name, JSON.stringify(value)));
  }

  clear() {
    this.values.clear();
    const own = attempt(() => Object.keys(this.storage()).filter((key) => key.startsWith(PREFIX)));
    for (const key of own ?? []) this.storage().removeItem(key);
  }
}

/** What has been typed and not yet sent. It survives a reload of this tab. */
export const drafts = new Shelf(() => sessionStorage);
export const preferences = new Shelf(() => localStorage);

/**
 * @template Value
 * @param {() => Value} work
 */
function attempt(work) {
  try {
    return work();
  } catch {
    return null;
  }
}
