apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
images:
  - {name: doorpost-gpu, newName: registry.example/doorpost, newTag: 0.1.0-gpu}
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: doorpost-workers}
      spec:
        template:
          spec:
            containers:
              - name: doorpost
                image: doorpost-gpu
                args: [worker, --workers=4]
                env: [{name: DOORPOST_ENGINE__DEVICE, value: cuda}]
                resources:
                  requests: {cpu: "4", memory: 6Gi}
                  limits: {nvidia.com/gpu: 1}
