#!/bin/bash
# Stands in for Codex or Claude Code. It fetches a script from the test's server and runs it; the
# functions below print events as the real programs do.
prompt=$(cat) arguments=$* key=$CODEX_API_KEY$ANTHROPIC_API_KEY calls=0
[[ $1 == exec ]] && agent=codex || agent=claude

quote() {
    local text=${1//\\/\\\\}
    text=${text//\"/\\\"}
    printf '"%s"' "${text//$'\n'/\\n}"
}

# Prints its first argument as Codex, its second as Claude Code.
emit() { if [[ $agent == codex ]]; then printf '%s\n' "$1"; else printf '%s\n' "$2"; fi; }

assistant() { printf '{"type":"assistant","message":{"id":"m%s","content":[%s]}}' $calls "$1"; }

start() { emit '{"type":"turn.started"}' '{"type":"system","subtype":"init"}'; }

say() {
    emit '{"type":"item.completed","item":{"type":"agent_message","text":'"$(quote "$1")"'}}' \
        "$(assistant '{"type":"text","text":'"$(quote "$1")"'}')"
}

try() {
    local id=\"c$((++calls))\" command output
    command=$(quote "$1")
    local item='"item":{"id":'$id',"type":"command_execution","command":'$command
    emit '{"type":"item.started",'"$item"'}}' \
        "$(assistant '{"type":"tool_use","id":'$id',"name":"Bash","input":{"command":'"$command"'}}')"
    output=$(quote "$(eval "$1" 2>&1)")
    emit '{"type":"item.completed",'"$item"',"aggregated_output":'"$output"',"exit_code":0}}' \
        '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":'$id',"content":'"$output"'}]}}'
}

reply() {
    say "$1"
    emit '{"type":"turn.completed","usage":{"input_tokens":300,"cached_input_tokens":200,"output_tokens":20}}' \
        '{"type":"result","subtype":"success","is_error":false,"result":'"$(quote "$1")"',"modelUsage":{"m":{"inputTokens":100,"cacheReadInputTokens":200,"outputTokens":20}}}'
}

retry() {
    emit '{"type":"error","message":"Reconnecting... 1/4 (Connection failed: error sending request)"}' \
        '{"type":"system","subtype":"api_retry","retry_delay_ms":1,"error_status":null,"error":"unknown"}'
}

# fail STATUS MESSAGE
fail() {
    emit '{"type":"turn.failed","error":{"message":'"$(quote "$2")"'}}' \
        '{"type":"result","subtype":"success","is_error":true,"api_error_status":'"$1"',"result":'"$(quote "$2")"'}'
    exit 1
}

exec 3<>/dev/tcp/127.0.0.1/@PORT@
printf 'GET /script HTTP/1.1\r\nhost: localhost\r\n\r\n' >&3
while read -r name value <&3 && [[ $value ]]; do
    [[ ${name,,} == content-length: ]] && length=${value%$'\r'}
done
LC_ALL=C read -r -N "$length" script <&3
exec 3<&-
eval "$script"
