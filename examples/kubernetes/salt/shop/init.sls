# The order of the files does not matter: the Namespace and the CRD go first, and are waited for.
shop:
  kubernetes.manifest_present:
    - source: salt://shop/manifests
    - template: jinja
    - namespace: {{ pillar.shop.namespace }}
    # Remove a manifest, and the next run deletes its object.
    - prune: shop
