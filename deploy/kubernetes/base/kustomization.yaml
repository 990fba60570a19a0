# See docs/deployment.md, which makes the secret `doorpost` and the config map `doorpost` first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [redis.yaml, serve.yaml, workers.yaml]
images:
  - {name: doorpost, newName: registry.example/doorpost, newTag: 0.1.0-cpu}
patches:
  - path: doorpost.patch.yaml
    target: {kind: StatefulSet, labelSelector: app=doorpost}
