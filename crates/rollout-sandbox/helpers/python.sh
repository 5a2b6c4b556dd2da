# `python FILE` goes through the launcher, which treats the file as the warm interpreter does.
case $1 in
    -u | -B) [ -f "$2" ] && option=$1 && shift && exec "$python" "$option" "$launcher" "$@" ;;
    -*) ;;
    *) [ -f "$1" ] && exec "$python" "$launcher" "$@" ;;
esac
exec "$python" "$@"
