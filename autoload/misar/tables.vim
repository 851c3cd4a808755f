" What this shim shares with Neovim's, as g:misar#tables#NAME. It is declared in src/frontend/editor/tables.rs.

let g:misar#tables#folder = expand('<sfile>:p:h:h:h')
for [s:name, s:table] in items(json_decode(join(readfile(g:misar#tables#folder . '/plugin/misar.json'))))
  let g:misar#tables#{s:name} = s:table
endfor
