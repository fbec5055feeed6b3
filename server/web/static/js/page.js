import {allPages, call} from './api.js';
import {address} from './route.js';

/** What a collection's tabs share. It lasts until the address changes. */
export class Page extends EventTarget {
  /**
   * @param {v1.Collection} collection
   * @param {string} tab
   * @param {URLSearchParams} parameters
   * @param {AbortSignal} signal Aborted when the user leaves.
   */
  constructor(collection, tab, parameters, signal) {
    super();
    this.collection = collection;
    this.name = collection.name;
    this.tab = tab;
    this.parameters = parameters;
    this.signal = signal;

    this.canDrawVectors = collection.dimension > 1 &&
      Number.isInteger(Math.sqrt(collection.dimension));
    const storageName = `nearbound.images.${collection.uid}`;
    const images = parameters.get('images') ?? localStorage.getItem(storageName);
    if (images !== null) localStorage.setItem(storageName, images);
    this.drawVectors = this.canDrawVectors && images === '1';
  }

  /**
   * The address of one of the collection's tabs.
   * @param {string} tab
   * @param {import('./route.js').Parameters} parameters
   */
  link(tab, parameters = {}) {
    const images = this.drawVectors ? 1 : undefined;
    return address(this.name, tab, {images, ...parameters});
  }

  /**
   * This page's address, with some parameters changed.
   * @param {import('./route.js').Parameters} changes
   */
  linkWith(changes) {
    return this.link(this.tab, {...Object.fromEntries(this.parameters), ...changes});
  }

  /** The id of the trial that runs now, if one does. */
  get runningTrial() {
    const {trial} = this.collection;
    return trial?.state === 'RUNNING' ? trial.id : undefined;
  }

  /**
   * Fetches the collection's state. Fires `change`, then `activation` for a new live model, and
   * `trial` if one has begun or ended.
   */
  async refresh() {
    const collection = await call('GetCollection', {collection: this.name}, this.signal);
    const {collection: before, runningTrial} = this;
    this.collection = collection;
    this.dispatchEvent(new Event('change'));
    if (collection.model_version !== before.model_version) {
      this.dispatchEvent(new Event('activation'));
    }
    if (this.runningTrial !== runningTrial) this.dispatchEvent(new Event('trial'));
  }

  /** Oldest first. */
  async models(withReports = false) {
    const request = {collection: this.name, include_reports: withReports};
    return (await allPages('ListModels', request, this.signal)).flatMap((page) => page.models);
  }
}
