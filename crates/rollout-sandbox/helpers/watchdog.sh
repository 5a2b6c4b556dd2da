# rollout-sandbox watchdog: reads "+ ID" and "- ID", and at the end of input kills those sessions.
live=' '
while read -r sign id; do
    case $sign$live in
        +*) live="$live$id " ;;
        -*" $id "*) live="${live%%" $id "*} ${live#*" $id "}" ;;
    esac
done
[ "$live" = ' ' ] && exit
for id in $live; do kill -s KILL -- "-$id"; done
for round in 1 2 3; do
    for process in /proc/[0-9]*; do
        # A process's name can hold line breaks and brackets; its numbers follow the last bracket.
        stat=
        while read -r line; do stat=$line; done < "$process/stat"
        set -- ${stat##*) }
        case $live in *" ${4:-none} "*) kill -s KILL "${process#/proc/}" ;; esac
    done
done
