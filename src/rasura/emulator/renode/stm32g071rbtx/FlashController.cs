// Rasura's model of the STM32G071's flash controller: its keys, double words with their check bits,
// the option bytes, write protection and the securable area. It has no PCROP and no fast rows.
using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.IRQControllers;
using Antmicro.Renode.Peripherals.Memory;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public class FlashController : IChip, IDoubleWordPeripheral, IKnownSize
    {
        public FlashController(IMachine machine, CortexM cpu, NVIC nvic, MappedMemory view)
        {
            this.machine = machine;
            this.cpu = cpu;
            this.nvic = nvic;
            cells = new FlashCells(cpu, view, Start, Page, IsSecured, HasTornUnit);
        }

        public event Action<string, uint> Refused;

        public event Action Booted;

        public long Size => 0x400;

        public bool IsInApplication => cpu.VectorTableOffset != Start;

        public uint WaitStates => access & 7;

        // The chip loads its option bytes only at power-up and on request. This does at any reset.
        public void Reset()
        {
            (access, status, control, eccStatus) = (0x40600, 0, Lock | OptionLock, 0);
            (keysGiven, isJammed, firstWord) = (0, false, null);
            loaded = OptionPlaces.ToDictionary(each => each.Key, each => BitConverter.ToUInt32(information, each.Value));
            wanted = new(loaded);
        }

        public void Boot()
        {
            cpu.VectorTableOffset = Start;
            cells.Connect();
            Booted?.Invoke();
        }

        public bool Copy(uint address, byte[] data, bool write)
        {
            var isCheckBits = FlashCells.Copy(checkBits, CheckBitsAddress, address, data, write);
            if(isCheckBits && write)
            {
                cells.Connect();
            }
            return isCheckBits || cells.Copy(address, data, write)
                || FlashCells.Copy(information, InformationAddress, address, data, write);
        }

        public void ReplaceChip(int seed)
        {
            Array.Fill(cells.Bytes, FlashCells.Erased);
            Array.Fill(checkBits, FlashCells.Erased);
            Array.Fill(information, FlashCells.Erased);
            new Random(seed).NextBytes(information.AsSpan(UniqueId, 12));
            BitConverter.GetBytes((ushort)(cells.Length / 1024)).CopyTo(information, FlashKiB);
        }

        public uint ReadDoubleWord(long offset) => offset switch
        {
            Acr => access,
            Sr => status | (firstWord == null ? 0 : ConfigurationBusy),
            Cr => control,
            Eccr => eccStatus,
            _ => loaded.GetValueOrDefault(offset),
        };

        public void WriteDoubleWord(long offset, uint value)
        {
            switch(offset)
            {
            case Acr:
                access = value;
                break;
            case Keyr:
                TakeKey(value, 0x45670123, 0xcdef89ab, Lock);
                break;
            case OptKeyr:
                TakeKey(value, 0x08192a3b, 0x4c5d6e7f, OptionLock);
                break;
            case Sr:
                status &= ~value;
                break;
            case Eccr:
                eccStatus &= ~(value & DoubleError);
                break;
            case Cr when firstWord != null:
                nvic.SetPendingIRQ(HardFault);
                break;
            case Cr when (control & Lock) == 0:
                Command(value);
                break;
            default:
                if(wanted.ContainsKey(offset) && (control & OptionLock) == 0)
                {
                    wanted[offset] = value;
                }
                break;
            }
        }

        [ConnectionRegion("cells")]
        public uint ReadCells(long offset) => Read((int)offset, 4);

        [ConnectionRegion("cells")]
        public ushort ReadCellsWord(long offset) => (ushort)Read((int)offset, 2);

        [ConnectionRegion("cells")]
        public byte ReadCellsByte(long offset) => (byte)Read((int)offset, 1);

        [ConnectionRegion("cells")]
        public void WriteCells(long offset, uint value)
        {
            if(IsSecured((int)offset))
            {
                Fault("locked-write", (int)offset);
            }
            else
            {
                Store(Start + (uint)offset, value);
            }
        }

        [ConnectionRegion("cells")]
        public void WriteCellsWord(long offset, ushort value) => status |= SizeError;

        [ConnectionRegion("cells")]
        public void WriteCellsByte(long offset, byte value) => status |= SizeError;

        [ConnectionRegion("information")]
        public uint ReadInformation(long offset) => BitConverter.ToUInt32(information, (int)offset);

        [ConnectionRegion("information")]
        public ushort ReadInformationWord(long offset) => BitConverter.ToUInt16(information, (int)offset);

        [ConnectionRegion("information")]
        public byte ReadInformationByte(long offset) => information[offset];

        [ConnectionRegion("information")]
        public void WriteInformation(long offset, uint value) => Store(InformationAddress + (uint)offset, value);

        [ConnectionRegion("information")]
        public void WriteInformationWord(long offset, ushort value) => status |= SizeError;

        [ConnectionRegion("information")]
        public void WriteInformationByte(long offset, byte value) => status |= SizeError;

        // A wrong key is a bus error, and the lock then stays until a reset.
        private void TakeKey(uint key, uint first, uint second, uint bit)
        {
            isJammed |= key != (keysGiven == 0 ? first : second) || (bit == OptionLock && (control & Lock) != 0);
            keysGiven ^= 1;
            if(isJammed)
            {
                nvic.SetPendingIRQ(HardFault);
            }
            else if(keysGiven == 0)
            {
                control &= ~bit;
            }
        }

        private void Command(uint value)
        {
            var before = control;
            control = value & ~(StartErasing | StartOptions | Launch) | before & (Secure | OptionLock);
            control |= (value & Lock) != 0 ? OptionLock : 0;
            if(((before ^ control) & Secure) != 0)
            {
                cells.Connect();
            }
            if((value & StartErasing) != 0)
            {
                Erase(value & (Programming | ErasePage | EraseAll), (int)(value >> 3 & 0x3f));
            }
            if((value & StartOptions) != 0 && (before & OptionLock) == 0)
            {
                ProgramOptions();
            }
            if((value & Launch) != 0 && (before & OptionLock) == 0)
            {
                machine.RequestReset();
            }
        }

        private void Erase(uint how, int page)
        {
            var (start, length) = how == EraseAll ? (0, cells.Length) : (page * Page, Page);
            if((how != ErasePage && how != EraseAll) || (status & Errors) != 0)
            {
                status |= SequenceError;
            }
            else if(IsSecured(start))
            {
                Fault("locked-write", start);
            }
            else if(!Enumerable.Range(0, length / Page).Any(each => RefusesWrite(start + each * Page)))
            {
                Wipe(start, length);
            }
        }

        private void Wipe(int start, int length)
        {
            var wasWatched = checkBits.AsSpan(start / Unit, length / Unit).Contains(Torn);
            Array.Fill(checkBits, FlashCells.Erased, start / Unit, length / Unit);
            cells.Erase(start, length);
            if(wasWatched)
            {
                cells.Connect();
            }
        }

        // Level 2 freezes them all. Going from level 1 to level 0 erases the flash.
        private void ProgramOptions()
        {
            var level = loaded[Optr] & 0xff;
            if(level == Level2)
            {
                status |= ProtectionError;
                Refused?.Invoke("locked-write", InformationAddress + (uint)OptionPlaces[Optr]);
                return;
            }
            if(level != Level0 && (wanted[Optr] & 0xff) == Level0)
            {
                Wipe(0, cells.Length);
            }
            else if(level != Level0)
            {
                var fixedBits = loaded[Secr] & BootLock | ((control & Secure) != 0 ? SecureSize : 0);
                wanted[Secr] = wanted[Secr] & ~fixedBits | loaded[Secr] & fixedBits;
            }
            foreach(var (register, place) in OptionPlaces)
            {
                BitConverter.GetBytes((ulong)~wanted[register] << 32 | wanted[register]).CopyTo(information, place);
            }
        }

        // The second word of a pair starts the work.
        private void Store(uint address, uint high)
        {
            if(firstWord is not (uint at, uint low))
            {
                firstWord = (address, high);
                return;
            }
            firstWord = null;
            if(at % Unit != 0 || address != at + 4)
            {
                status |= AlignmentError;
            }
            if((control & (Programming | ErasePage | EraseAll)) != Programming || (status & Errors) != 0)
            {
                status |= SequenceError;
            }
            else if(at >= InformationAddress)
            {
                ProgramOnce((int)(at - InformationAddress), (ulong)high << 32 | low);
            }
            else if(!RefusesWrite((int)(at - Start)))
            {
                Program((int)(at - Start), (ulong)high << 32 | low);
            }
        }

        // Only zeros may go over a unit that is written. Erratum ES0418, 2.2.5: not over ones.
        private void Program(int at, ulong value)
        {
            var isOnes = BitConverter.ToUInt64(cells.Bytes, at) == ulong.MaxValue;
            var isErased = isOnes && checkBits[at / Unit] == FlashCells.Erased;
            if(!isErased && (value != 0 || isOnes))
            {
                status |= ProgrammingError;
                return;
            }
            BitConverter.GetBytes(value).CopyTo(cells.Bytes, at);
            checkBits[at / Unit] = Written;
            cells.Show(at, Unit);
        }

        private void ProgramOnce(int at, ulong value)
        {
            if(at < OtpBytes && BitConverter.ToUInt64(information, at) == ulong.MaxValue)
            {
                BitConverter.GetBytes(value).CopyTo(information, at);
            }
            else
            {
                status |= ProtectionError;
            }
        }

        private uint Read(int at, int length)
        {
            if(IsSecured(at))
            {
                Fault("private-read", at);
                return 0;
            }
            if(checkBits[at / Unit] == Torn)
            {
                eccStatus = (eccStatus & DoubleError) != 0 ? eccStatus : DoubleError | (uint)(at / Unit);
                nvic.SetPendingIRQ(Nmi);
            }
            return cells.Bytes[at..(at + length)].Reverse().Aggregate(0u, (word, next) => word << 8 | next);
        }

        private bool RefusesWrite(int at)
        {
            var refuses = Covers(loaded[WrpA], at / Page) || Covers(loaded[WrpB], at / Page);
            if(refuses)
            {
                status |= ProtectionError;
                Refused?.Invoke("locked-write", Start + (uint)at);
            }
            return refuses;
        }

        private void Fault(string cause, int at)
        {
            Refused?.Invoke(cause, Start + (uint)at);
            nvic.SetPendingIRQ(HardFault);
        }

        private bool IsSecured(int at) => (control & Secure) != 0 && at / Page < (loaded[Secr] & SecureSize);

        private bool HasTornUnit(int at) => checkBits.AsSpan(at / Page * Page / Unit, Page / Unit).Contains(Torn);

        private static bool Covers(uint area, int page) => (area & 0x3f) <= page && page <= (area >> 16 & 0x3f);

        private uint access, status, control, eccStatus, keysGiven;
        private bool isJammed;
        private (uint, uint)? firstWord;
        private Dictionary<long, uint> loaded = new(), wanted = new();

        private readonly IMachine machine;
        private readonly CortexM cpu;
        private readonly NVIC nvic;
        private readonly FlashCells cells;
        private readonly byte[] checkBits = new byte[0x4000];
        private readonly byte[] information = new byte[0x880]; // OTP, the maker's bytes, options

        private static readonly Dictionary<long, int> OptionPlaces = new()
        {
            [Optr] = 0x800, [WrpA] = 0x818, [WrpB] = 0x820, [Secr] = 0x870,
        };

        private const uint Start = 0x08000000, InformationAddress = 0x1fff7000, CheckBitsAddress = 0x71000000;
        private const int Page = 0x800, Unit = 8, OtpBytes = 0x400, UniqueId = 0x590, FlashKiB = 0x5e0;
        private const int Nmi = 2, HardFault = 3;
        private const byte Torn = 0, Written = 1;
        private const long Acr = 0, Keyr = 8, OptKeyr = 0xc, Sr = 0x10, Cr = 0x14, Eccr = 0x18, Optr = 0x20,
            WrpA = 0x2c, WrpB = 0x30, Secr = 0x80;
        private const uint ProgrammingError = 1 << 3, ProtectionError = 1 << 4, AlignmentError = 1 << 5,
            SizeError = 1 << 6, SequenceError = 1 << 7, Errors = 0xf8, ConfigurationBusy = 1 << 18;
        private const uint Programming = 1, ErasePage = 2, EraseAll = 4, StartErasing = 1 << 16,
            StartOptions = 1 << 17, Launch = 1 << 27, Secure = 1 << 28, OptionLock = 1 << 30, Lock = 1u << 31;
        private const uint DoubleError = 1u << 31, Level0 = 0xaa, Level2 = 0xcc, SecureSize = 0x7f, BootLock = 1 << 16;
    }
}
