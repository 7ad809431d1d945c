// Carries out the requests of process.py, which come over a descriptor that Renode inherits.
using System;
using System.IO;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.IRQControllers;
using Antmicro.Renode.Peripherals.UART;
using Antmicro.Renode.Time;
using Microsoft.Win32.SafeHandles;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public class Bench : IPeripheral
    {
        public Bench(IMachine machine, CortexM cpu, NVIC nvic, IUART uart, IChip chip)
        {
            this.machine = machine;
            this.cpu = cpu;
            this.nvic = nvic;
            this.uart = uart;
            this.chip = chip;
            uart.CharReceived += sent.WriteByte;
            chip.Refused += (cause, address) => Note(cause, cpu.PC, address);
            cpu.Halted += halt =>
            {
                if(halt.Reason == HaltReason.Abort) // after which Renode's clock waits for ever
                {
                    Console.Error.WriteLine("Lockup");
                    System.Diagnostics.Process.GetCurrentProcess().Kill();
                }
            };
            cpu.AddHookAtInterruptBegin(_ =>
            {
                if(++exceptions == MostExceptionsAStep) // a fault's vector is blank, and no step would end
                {
                    Note("lockup", 0, 0);
                    cpu.IsHalted = true;
                }
            });
            machine.MachineReset += _ =>
            {
                chip.Boot();
                cpu.IsHalted = false;
                Note("reset-request", 0, 0);
            };
        }

        public void Reset()
        {
            wasInFault = isResetting = false;
        }

        // A request is a letter, two numbers and bytes; a reply is bytes. Bytes follow their count.
        public void Serve(int descriptor)
        {
            emulation.MasterTimeSource.Quantum = Step;
            emulation.MasterTimeSource.AdvanceImmediately = true;
            machine.LocalTimeSource.Quantum = Step;
            machine.LocalTimeSource.AdvanceImmediately = true;
            machine.SystemBus.SetHookBeforePeripheralWrite<uint>(nvic, AskForOneReset);
            using var host = new FileStream(new SafeFileHandle((IntPtr)descriptor, true), FileAccess.ReadWrite, 0);
            var requests = new BinaryReader(host);
            for(int letter; (letter = host.ReadByte()) >= 0;)
            {
                uint first = requests.ReadUInt32(), second = requests.ReadUInt32();
                var reply = CarryOut((char)letter, first, second, requests.ReadBytes(requests.ReadInt32()));
                host.Write(BitConverter.GetBytes(reply.Length));
                host.Write(reply);
            }
        }

        private byte[] CarryOut(char letter, uint first, uint second, byte[] data)
        {
            switch(letter)
            {
            case 'c': // another chip, and other noise
                chip.ReplaceChip((int)first);
                noise = new Random((int)second);
                break;
            case 'r':
                data = new byte[second];
                return chip.Copy(first, data, false) ? data : machine.SystemBus.ReadBytes(first, data.Length);
            case 'w':
                if(!chip.Copy(first, data, true))
                {
                    machine.SystemBus.WriteBytes(data, first);
                }
                break;
            case 'z':
                machine.Reset();
                incidents = "";
                sent.SetLength(0);
                break;
            case 'g':
                return Run(first, second, data);
            }
            return Array.Empty<byte>();
        }

        // Renode's UART has no rate, so each step gives it the bytes that the line would have.
        private byte[] Run(uint steps, uint bytesASecond, byte[] input)
        {
            ulong taken = 0, step = 0, instructions = 0;
            for(var heard = -1L; step < steps && (sent.Length == 0 || sent.Length > heard);)
            {
                heard = sent.Length;
                step++;
                exceptions = 0;
                for(; taken < Math.Min(step * bytesASecond / 1000, (ulong)input.Length); taken++)
                {
                    uart.WriteChar(input[taken]);
                }
                var before = cpu.ExecutedInstructions;
                emulation.SetSeed(noise.Next()); // or each new thread of the CPU repeats the RNG's bytes
                emulation.RunFor(Step);
                instructions += cpu.ExecutedInstructions - Math.Min(before, cpu.ExecutedInstructions);
                LookForFault();
            }
            using var reply = new MemoryStream();
            var line = $"{step} {taken} {instructions} {(chip.IsInApplication ? 1 : 0)}{incidents}\n";
            reply.Write(System.Text.Encoding.ASCII.GetBytes(line));
            sent.WriteTo(reply);
            sent.SetLength(0);
            incidents = "";
            return reply.ToArray();
        }

        // Renode resets at the end of a step, once for each request, and firmware asks in a loop.
        private uint AskForOneReset(uint value, long offset)
        {
            var asks = offset == Aircr && (value & 0xffff0004) == 0x05fa0004;
            var again = asks && isResetting;
            isResetting |= asks;
            return again ? 0 : value;
        }

        // The firmware's handlers run. A fault is logged if one of them is still running.
        private void LookForFault()
        {
            var exception = cpu.XProgramStatusRegister & 0x1ff;
            var isInFault = exception >= 3 && exception <= 7;
            if(isInFault && !wasInFault)
            {
                Note("hard-fault", cpu.PC, 0);
            }
            wasInFault = isInFault;
        }

        private void Note(string cause, ulong pc, uint address)
        {
            if(incidents.Length < MostIncidentCharacters)
            {
                incidents += $";{cause} {pc} {address}";
            }
        }

        private string incidents = "";
        private bool wasInFault, isResetting;
        private int exceptions;
        private Random noise;

        private readonly IMachine machine;
        private readonly CortexM cpu;
        private readonly NVIC nvic;
        private readonly IUART uart;
        private readonly IChip chip;
        private readonly MemoryStream sent = new();
        private readonly Emulation emulation = EmulationManager.Instance.CurrentEmulation;

        private static readonly TimeInterval Step = TimeInterval.FromMilliseconds(1);
        private const int MostIncidentCharacters = 2000, MostExceptionsAStep = 20000, Aircr = 0xd0c;
    }
}
