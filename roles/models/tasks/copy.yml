---
# Takes __models_step. A fault is reported last, once the offer has ended and the link is free.
- name: Copy
  run_once: true
  block:
    - name: Make a secret for this copy
      ansible.builtin.set_fact:
        __models_copy_secret: "{{ lookup('ansible.builtin.password', '/dev/null', length=32, chars=['ascii_letters']) }}"
      no_log: true

    - name: Take the link, waiting for any other run
      sparkrig.cluster.link_lock:
        state: taken
        node: "{{ __models_step.lock_node }}"
        seconds: "{{ __models_step.seconds }}"
        wait: "{{ models_lock_timeout }}"
      delegate_to: "{{ __models_step.lock_node }}"
      register: __models_lock

    - name: Offer it to the peer
      sparkrig.cluster.node_job:
        work: "{{ __models_step.offer }}"
        copy_secret: "{{ __models_copy_secret }}"
      delegate_to: "{{ __models_step.offer.node }}"
      register: __models_offer
      when: __models_lock.findings == []

    - name: Copy it over the rails to {{ __models_step.receipt.node }}
      sparkrig.cluster.node_job:
        work: "{{ __models_step.receipt }}"
        copy_secret: "{{ __models_copy_secret }}"
      delegate_to: "{{ __models_step.receipt.node }}"
      register: __models_receipt
      when: "[__models_lock, __models_offer] | sparkrig.cluster.findings_of == []"

    - name: End the offer
      sparkrig.cluster.node_job:
        state: stopped
        work: "{{ __models_step.offer }}"
      delegate_to: "{{ __models_step.offer.node }}"
      when: __models_lock.findings == []

    - name: Release the link
      sparkrig.cluster.link_lock:
        state: released
      delegate_to: "{{ __models_step.lock_node }}"

    - name: Stop if the copy failed
      sparkrig.cluster.report:
        findings: "{{ [__models_lock, __models_offer, __models_receipt] | sparkrig.cluster.findings_of }}"
