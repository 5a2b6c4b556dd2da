import openpyxl
book = openpyxl.load_workbook(INPUT_PATH)
sheet = book.active
sheet['B1'] = sheet['A1'].value * 0 + 0
book.save(OUTPUT_PATH)
