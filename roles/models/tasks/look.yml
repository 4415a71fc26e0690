---
- name: List the store and the owner's folders
  sparkrig.cluster.model_store:
    state: listed
    node: "{{ inventory_hostname }}"
    places: "{{ __models_request.places }}"
  register: __models_listed
