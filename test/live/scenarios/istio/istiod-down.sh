# istiod has no replicas, so the caller still sends to a pod that is gone.
source "${BASH_SOURCE%/*}/../istiod.sh"
axis=behavior culprit=$ISTIOD status='503|000'
base() { blue_green; }
fault() {
  retry gives 200
  scale_istiod 0
  switch_to_green
}
symptom() { gives "$status"; }
undo() { scale_istiod 1; }
