# One run as a Kubernetes Indexed Job. Its command is tested, but the manifest has met no cluster.
# It needs an image of yours with FreshBench in it, a model server, and a ReadWriteMany claim named freshbench.
# Once the job is complete, run `freshbench merge /shared/results` wherever that volume is mounted.
apiVersion: batch/v1
kind: Job
metadata:
  name: freshbench
spec:
  completionMode: Indexed
  # The same number as in --shard, below.
  completions: 4
  parallelism: 4
  # Each new pod of an index resumes that shard.
  backoffLimitPerIndex: 3
  podReplacementPolicy: Failed
  template:
    spec:
      restartPolicy: Never
      # Time for the last snapshot.
      terminationGracePeriodSeconds: 120
      containers:
        - name: shard
          image: your-image-with-freshbench
          command: [freshbench, run, fresh/paths, --seed, "1", --limit, "40", --concurrency, "8", --shard, auto/4]
          env:
            - {name: FRESHBENCH_BASE_URL, value: "http://model-server:8000/v1"}
            - {name: FRESHBENCH_MODEL, value: your-model}
            - {name: FRESHBENCH_RESULTS, value: /shared/results}
            - {name: FRESHBENCH_DATA, value: /shared/data}
            - {name: FRESHBENCH_SCRATCH, value: /scratch}
            - name: FRESHBENCH_JOB
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: scratch, mountPath: /scratch}
      volumes:
        - name: shared
          persistentVolumeClaim: {claimName: freshbench}
        - name: scratch
          emptyDir: {}
