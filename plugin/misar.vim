" Defines commands, maps and triggers. The host starts on first use.
if exists('g:loaded_misar')
  finish
endif
let g:loaded_misar = 1
let s:cpoptions = &cpoptions
set cpoptions&vim

command! -nargs=* -range Misar call misar#chat(<q-args>, misar#selection#of_range(<range>, <line1>, <line2>), <q-mods>)
command! -nargs=* -range MisarExplore call misar#chat('/explore ' . <q-args>, misar#selection#of_range(<range>, <line1>, <line2>), <q-mods>)
command! -nargs=* -range=% MisarExplain call misar#act('/explain ' . <q-args>, misar#selection#of_range(1, <line1>, <line2>))
command! -nargs=* -range=% MisarFix call misar#act('/fix ' . <q-args>, misar#selection#of_range(1, <line1>, <line2>))
command! -nargs=* -range=% MisarRefactor call misar#act('/refactor ' . <q-args>, misar#selection#of_range(1, <line1>, <line2>))
command! -nargs=* -range=% MisarTests call misar#act('/unit-tests ' . <q-args>, misar#selection#of_range(1, <line1>, <line2>))
command! -nargs=* -range MisarEdit call misar#edit(<q-args>, misar#selection#of_range(1, <line1>, <line2>))
command! -bar -range MisarQuick call misar#quick(misar#selection#of_range(<range>, <line1>, <line2>))
command! -bar MisarToggle call misar#toggle()
command! -bar MisarAccept call misar#accept()
command! -nargs=* MisarReject call misar#reject(<q-args>)
command! -bar MisarStop call misar#stop()
command! -bar MisarLog call misar#log()
command! -bar MisarHealth call misar#health()
command! -bar MisarInstall call misar#install#start()

for s:name in ['', 'Explore', 'Explain', 'Fix', 'Refactor', 'Tests', 'Edit', 'Quick']
  execute printf('nnoremap <Plug>(Misar%s) <Cmd>Misar%s<CR>', s:name, s:name)
  execute printf("xnoremap <Plug>(Misar%s) <Cmd>call misar#selection#command('Misar%s')<CR>", s:name, s:name)
endfor
for s:name in ['Toggle', 'Accept', 'Reject', 'Stop', 'Log', 'Health', 'Install']
  execute printf('nnoremap <Plug>(Misar%s) <Cmd>Misar%s<CR>', s:name, s:name)
endfor
nnoremap <Plug>(MisarEditOperator) <Cmd>set operatorfunc=misar#selection#operate<CR>g@

inoremap <Plug>(MisarAcceptCompletion) <Cmd>call misar#ghost#accept('all')<CR>
inoremap <Plug>(MisarAcceptLine) <Cmd>call misar#ghost#accept('line')<CR>
inoremap <Plug>(MisarAcceptWord) <Cmd>call misar#ghost#accept('word')<CR>
inoremap <Plug>(MisarDismissCompletion) <Cmd>call misar#ghost#dismiss()<CR>
augroup misar
  autocmd InsertEnter * call misar#ghost#begin()
  autocmd SessionLoadPost misar://* call misar#scratch#drop_restored(+expand('<abuf>'))
  if has('nvim-0.10')
    " A server that finds a file clean says so once, which may be long before the first chat.
    autocmd LspAttach * ++once lua require('misar.diagnostics').listen()
  endif
augroup END

let s:keymaps = type(get(g:, 'misar')) != v:t_dict || !empty(get(g:misar, 'keymaps', 1))
for [s:key, s:name, s:label] in [['e', 'Explain', 'Explain'], ['f', 'Fix', 'Fix'], ['r', 'Refactor', 'Refactor'], ['t', 'Tests', 'Generate\ Tests']]
  execute printf("nnoremap <Plug>(MisarLens%s) <Cmd>call misar#lens#run('/%s')<CR>", s:name, s:key ==# 't' ? 'unit-tests' : tolower(s:name))
  for [s:mode, s:plug] in [['n', '<Plug>(MisarLens' . s:name . ')'], ['x', '<Plug>(Misar' . s:name . ')']]
    if s:keymaps && empty(mapcheck('<Leader>m' . s:key, s:mode)) && !hasmapto(s:plug, s:mode)
      execute s:mode . 'map <Leader>m' . s:key s:plug
    endif
  endfor
  if has('menu')
    execute 'xmenu 1.900 PopUp.Misar:\ ' . s:label s:plug
  endif
endfor

let &cpoptions = s:cpoptions
