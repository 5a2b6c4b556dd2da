# Where a warm interpreter serves this shell, the client hands the call over to it.
start() {
    [ -n "$ROLLOUT_WARM" ] && [ -s "$client" ] && exec "$client" "$python" "$@"
    exec "$python" "$@"
}
# `python FILE` goes through the launcher, which treats the file as the warm interpreter does.
case $1 in
    -u | -B) [ -f "$2" ] && option=$1 && shift && start "$option" "$launcher" "$@" ;;
    -*) ;;
    *) [ -f "$1" ] && start "$launcher" "$@" ;;
esac
start "$@"
