# In config.fish: looptk completion fish | source
function __looptk
    set -l typed (commandline -ct)
    looptk completion fish --words (commandline -opc)[2..] "$typed" 2>/dev/null
end
complete -c looptk -f -a '(__looptk)'
